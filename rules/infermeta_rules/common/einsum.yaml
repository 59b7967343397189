format: 1
dialect: common

# An axis has a label. A letter's is its place in the alphabet, and those under an ellipsis count back from -1.
helpers:
  einsum_letters(term):
    doc: The labels of a term's letters. By now an ellipsis is written as one *.
    let:
      alphabet: split('A B C D E F G H I J K L M N O P Q R S T U V W X Y Z a b c d e f g h i j k l m n o p q r s t u v w x y z', ' ')
      letters: "[letter for letter in term if letter != '*']"
    require:
      - id: equation-term
        that: all(letter in alphabet for letter in letters) and len(term) - len(letters) <= 1
        else: a term may hold only letters and one ellipsis, unlike {replace(term, '*', '...')}
    return: "[position(alphabet, letter) for letter in letters]"

  einsum_labels(term, hidden):
    doc: The labels of a term whose ellipsis, if it has one, stands for `hidden` axes.
    let:
      letters: einsum_letters(term)
      before: len(split(term, '*')[0])
    return: letters[:before] + range(-hidden, 0) + letters[before:] if '*' in term else letters

  einsum_dims(label, operands, labels):
    return: "[x.shape[at] for x, own in zip(operands, labels) for at, other in enumerate(own) if other == label]"

  einsum_unique(labels):
    return: "[label for at, label in enumerate(labels) if label not in labels[:at]]"

  einsum_diagonal(x, labels):
    doc: x with one axis for each label, in the order of `einsum_unique`.
    let:
      unique: einsum_unique(labels)
      steps: "[sum(prod(x.shape[at + 1:]) for at, other in enumerate(labels) if other == label) for label in unique]"
    return: >-
      x if distinct(labels)
      else prim.view(prim.reshape(x, [x.numel]), [x.shape[position(labels, label)] for label in unique],
                     [0] * len(unique), steps, [0])

  einsum_arranged(x, labels, wanted):
    doc: x with the wanted axes in that order, summed over the others.
    let:
      kept: "[label for label in labels if label in wanted]"
      summed: x if kept == labels else prim.reduce(x, [at for at, label in enumerate(labels) if label not in wanted], 'sum')
    return: summed if kept == wanted else prim.transpose(summed, [position(kept, label) for label in wanted])

  einsum_contracted(operands, labels, wanted):
    doc: Multiplies from the left, one batched matrix product at a time. No operand repeats a label or broadcasts.
    let:
      later: wanted + [label for own in labels[2:] for label in own]
      batch: "[label for label in labels[0] if label in labels[1] and label in later]"
      inner: "[label for label in labels[0] if label in labels[1] and label not in later]"
      rows: "[label for label in labels[0] if label not in labels[1] and label in later]"
      columns: "[label for label in labels[1] if label not in labels[0] and label in later]"
      dims: "[[einsum_dims(label, operands, labels)[0] for label in group] for group in [batch, rows, inner, columns]]"
      left: >-
        prim.reshape(einsum_arranged(operands[0], labels[0], batch + rows + inner), dims[0] + [prod(dims[1]), prod(dims[2])])
      right: >-
        prim.reshape(einsum_arranged(operands[1], labels[1], batch + inner + columns), dims[0] + [prod(dims[2]), prod(dims[3])])
      product: prim.reshape(prim.matmul(left, right) if inner else left * right, dims[0] + dims[1] + dims[3])
    return: >-
      einsum_arranged(operands[0], labels[0], wanted) if len(operands) == 1
      else einsum_contracted([product] + operands[2:], [batch + rows + columns] + labels[2:], wanted)

  einsum_size(label, operands, labels):
    return: broadcast_all([[dim] for dim in einsum_dims(label, operands, labels)])[0]

  einsum_flops(operands, equation):
    doc: One multiplication or addition for each operand, at every combination of the labels.
    let:
      terms: split(split(replace(replace(equation, ' ', ''), '...', '*'), '->')[0], ',')
      labels: "[einsum_labels(term, x.rank - len(term) + 1) for x, term in zip(operands, terms)]"
      each_once: einsum_unique([label for own in labels for label in own])
    return: len(operands) * prod(einsum_size(label, operands, labels) for label in each_once)

templates:
  # An heir gives the `operands`, of the dtype T, and makes its outputs of the `shape` and the `product`.
  einsum:
    attrs: {equation: str}
    let:
      sides: split(replace(replace(equation, ' ', ''), '...', '*'), '->')
      terms: split(sides[0], ',')
      hidden: "[x.rank - len(term) + 1 if '*' in term else 0 for x, term in zip(operands, terms)]"
      labels: "[einsum_labels(term, count) for term, count in zip(terms, hidden)]"
      letters: "[label for term in terms for label in einsum_letters(term)]"
      wanted: >-
        einsum_labels(sides[1], max(hidden)) if len(sides) == 2
        else range(-max(hidden), 0) + sorted([label for label in letters if sum(other == label for other in letters) == 1])
      uniques: "[einsum_unique(own) for own in labels]"
      full: >-
        [prim.expand(einsum_diagonal(widened(x), own), [einsum_size(label, operands, labels) for label in unique])
         for x, own, unique in zip(operands, labels, uniques)]
      shape: "[einsum_size(label, operands, labels) for label in wanted]"
      product: prim.cast(einsum_contracted(full, uniques, wanted), T)
    require:
      - id: equation
        that: len(sides) <= 2 and '*' not in equation
        else: "{equation} is not terms with commas between them and at most one arrow"
      - id: operand-count
        that: len(terms) == len(operands)
        else: "{equation} has {len(terms)} terms for {len(operands)} operands"
      - use: letters
      - id: term-rank
        for: x, term in zip(operands, terms)
        that: x.rank >= len(term) - 1 if '*' in term else x.rank == len(term)
        else: the term {replace(term, '*', '...')} does not fit {x}
      - id: ellipsis-rank
        for: count in hidden
        that: count == 0 or count == max(hidden)
        else: an ellipsis stands for {count} axes in one term and for {max(hidden)} in another
      - id: result-term
        when: len(sides) == 2
        that: distinct(einsum_letters(sides[1])) and all(label in letters for label in einsum_letters(sides[1]))
        else: each letter after the arrow of {equation} must stand there once, and before the arrow too
      - id: diagonal
        for: x, own in zip(operands, labels) for at, label in enumerate(own)
        when: label in own[:at]
        that: x.shape[at] == x.shape[position(own, label)]
        else: a letter that {x} repeats has the sizes {x.shape[position(own, label)]} and {x.shape[at]}
      - use: "[einsum_size(label, operands, labels) for label in einsum_unique([label for own in labels for label in own])]"
    flops: einsum_flops(operands, equation)
