format: 1
dialect: common

helpers:
  running_total(x, axis, function, exclusive, reverse):
    doc: A running `sum` or `prod` along an axis. An exclusive one leaves each element out of its own result.
    let:
      terms: shifted_along(x, axis, -1 if reverse else 1, int(function == 'prod')) if exclusive else x
    return: scan_back(terms, axis, function) if reverse else prim.scan(terms, axis, function)

  logsumexp_of_pair(x, y):
    let:
      peak: prim.stop_gradient(prim.maximum(x, y))
      finite: prim.abs(peak) < inf
    return: peak + prim.log(prim.exp(prim.where(finite, x - peak, 0)) + prim.exp(prim.where(finite, y - peak, 0)))

  running_logsumexp(x, at, reach):
    doc: >-
      Each element takes in the one `reach` places before it, then the reach doubles, which keeps every prefix
      accurate. A negative one looks ahead.
    let:
      sign: -1 if reach < 0 else 1
    return: >-
      loop([[logsumexp_of_pair(state[0], shifted_along(state[0], at, sign * doubled(abs(reach), turn), -inf))]
            for turn in range(63) if doubled(abs(reach), turn) < x.shape[at]], state=[x])[0]
