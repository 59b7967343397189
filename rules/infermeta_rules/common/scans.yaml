format: 1
dialect: common

helpers:
  running_total(x, axis, function, exclusive, reverse):
    doc: A running `sum` or `prod` along an axis. An exclusive one leaves each element out of its own result.
    let:
      terms: shifted_along(x, axis, -1 if reverse else 1, int(function == 'prod')) if exclusive else x
    return: scan_back(terms, axis, function) if reverse else prim.scan(terms, axis, function)
