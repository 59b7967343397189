format: 1
dialect: ai_onnx_ml

helpers:
  last_key_position(x, keys):
    doc: As `key_position`, but the last of equal keys counts.
    let:
      from_end: key_position(x, prim.flip(keys, [0]))
    return: prim.where(from_end < 0, -1, keys.shape[0] - 1 - from_end)

  chosen_list(role, lists, held):
    doc: The meta of the keys or the values, which are given once, as strings, integers, floats or a tensor.
    let:
      given: >-
        [tensor([len(items)], dtype) for items, dtype in zip(lists, [string, int64, float32]) if count_of(items) > 0]
        + ([] if held is None else [tensor(held.shape, held.dtype)])
    require:
      - id: one-list
        that: len(given) == 1 and given[0].rank == 1 and given[0].numel > 0
        else: the {role} must be given once, as a list or a vector that is not empty
    return: given[0]

  chosen_column(lists, held, dtype):
    return: column_of(lists[position([string, int64, float32], dtype)], dtype) if held is None else held

templates:
  # Turns strings into integers, and integers into strings.
  two_way:
    types: {T1: [string, int64]}
    inputs: {X: T1}
    attrs:
      default_int64: {type: int, default: -1}
      default_string: {type: str, default: _Unused}
    let:
      mapped: >-
        value_at(numbers, last_key_position(X, texts), literal([default_int64], [], int64)) if T1 == string
        else value_at(texts, last_key_position(X, numbers), literal([default_string], [], string))
    outputs:
      Y: {shape: X.shape, dtype: int64 if T1 == string else string}
    compute: {Y: mapped}

ops:
  CategoryMapper:
    extends: two_way
    doc: The integer that is listed with each string, or the string with each integer. Any other gives the default.
    attrs:
      cats_int64s: {type: "list[int]", default: null}
      cats_strings: {type: "list[str]", default: null}
    let:
      texts: column_of(cats_strings, string)
      numbers: column_of(cats_int64s, int64)
    require:
      - id: category-count
        that: count_of(cats_int64s) == count_of(cats_strings) > 0
        else: there are {count_of(cats_int64s)} integers and {count_of(cats_strings)} strings; there must be as many, and some
    examples:
      - {given: {X: "string[n]", cats_int64s: [1, 2], cats_strings: [a, b]}, gives: ["int64[n]"]}
      - {given: {X: "int64[n, 2]", cats_int64s: [1, 2], cats_strings: [a, b]}, gives: ["string[n, 2]"]}
      - {given: {X: "int64[n]", cats_int64s: [1], cats_strings: [a, b]}, breaks: category-count}

  LabelEncoder:
    extends: two_way
    doc: >-
      The value of the first key that equals each element, or the default. From version 4, NaN equals NaN. Version 1
      turns a string into its position among the classes, and a position into its string.
    attrs:
      classes_strings: {type: "list[str]", default: null}
    let:
      texts: column_of(classes_strings, string)
      numbers: prim.iota(len(classes_strings))
    require:
      - id: no-classes
        that: count_of(classes_strings) > 0
        else: there must be one class at least
    variants:
      - since: 2
        types: {T1: [string, int64, float32]}
        attrs:
          classes_strings: null
          default_float: {type: float, default: -0.0}
          keys_strings: {type: "list[str]", default: null}
          keys_int64s: {type: "list[int]", default: null}
          keys_floats: {type: "list[float]", default: null}
          values_strings: {type: "list[str]", default: null}
          values_int64s: {type: "list[int]", default: null}
          values_floats: {type: "list[float]", default: null}
        let:
          texts: null
          numbers: null
          held: "[None, None]"
          key_lists: "[keys_strings, keys_int64s, keys_floats]"
          value_lists: "[values_strings, values_int64s, values_floats]"
          keys: chosen_list('keys', key_lists, held[0])
          values: chosen_list('values', value_lists, held[1])
          key_column: chosen_column(key_lists, held[0], T1)
          found: key_position(X, key_column)
          places: found
          usual: >-
            literal([default_string], [], string) if values.dtype == string
            else literal([stored(default_float, float32) if values.dtype in floats else default_int64], [], values.dtype)
          default: usual
          mapped: value_at(chosen_column(value_lists, held[1], values.dtype), places, default)
        drop: [no-classes]
        require:
          - id: key-type
            that: keys.dtype == T1
            raise: TypeError
            else: X is {T1}, but the keys are {keys.dtype}
          - id: value-count
            that: keys.shape == values.shape
            else: there are {keys.numel} keys and {values.numel} values
        outputs:
          Y: {shape: X.shape, dtype: values.dtype}
        grad: {X: None}
      - since: 4
        types: {T1: [string, int16, features]}
        attrs:
          keys_tensor: {type: tensor, default: null}
          values_tensor: {type: tensor, default: null}
          default_tensor: {type: tensor, default: null}
        let:
          held: "[keys_tensor, values_tensor]"
          places: >-
            found if T1 not in floats
            else prim.where(prim.isnan(X), key_position(literal([1], [], int64), prim.cast(prim.isnan(key_column), int64)), found)
          default: usual if default_tensor is None else default_tensor
        require:
          - id: value-type
            that: >-
              values.dtype in [string, int16] + features
              and (default_tensor is None or (default_tensor.dtype == values.dtype and default_tensor.shape == [1]))
            raise: TypeError
            else: the values are {values.dtype}; they must be strings or plain numbers, and a default tensor one of them
    examples:
      - {given: {X: "int64[n]", keys_int64s: [1, 2], values_floats: [0.5, 1.5]}, gives: ["float32[n]"]}
      - {given: {X: "string[n, 1]", keys_strings: [a, b], values_int64s: [0, 1]}, gives: ["int64[n, 1]"]}
      - {given: {X: "float64[n]", keys_tensor: "float64[2]", values_tensor: "float64[2]"}, gives: ["float64[n]"]}
      - {given: {X: "int64[n]", classes_strings: [a, b]}, gives: ["string[n]"], version: 1}
      - {given: {X: "int64[n]"}, breaks: no-classes, version: 1}
      - {given: {X: "int64[n]", keys_int64s: [1]}, breaks: one-list}
      - {given: {X: "float32[n]", keys_int64s: [1], values_int64s: [1]}, breaks: key-type}
      - {given: {X: "int64[n]", keys_int64s: [1], values_int64s: [1, 2]}, breaks: value-count}
      - {given: {X: "int64[n]", keys_int64s: [1], values_tensor: "bool[1]"}, breaks: value-type}

  OneHotEncoder:
    doc: >-
      On a new last axis, a 1 for the category of each element. A float loses its fraction. An element of no category
      gives zeros, or stops the run if `zeros` is not set.
    types: {T: [features, string]}
    inputs: {X: T}
    attrs:
      cats_int64s: {type: "list[int]", default: null}
      cats_strings: {type: "list[str]", default: null}
      zeros: {type: bool, default: true}
    let:
      count: count_of(cats_int64s) + count_of(cats_strings)
      is_alike: (T == string) == (count_of(cats_strings) > 0)
      # The only number that is sure to be of a category.
      sure: unknown if zeros or not is_alike or T == string else cats_int64s[0]
      places: >-
        prim.full(X.shape, -1, int64) if not is_alike
        else last_key_position(X, column_of(cats_strings, string)) if T == string
        else last_key_position(prim.cast(X, int64), column_of(cats_int64s, int64))
      checked: places if zeros else stopping_at(places < 0, places, 'an element is of no category, and zeros is 0')
    require:
      - id: categories
        that: (cats_int64s is None) != (cats_strings is None) and count > 0
        else: the categories must be given either as integers or as strings
      - id: category-type
        that: is_alike or zeros or X.numel == 0
        raise: TypeError
        else: no element of {X} can be of a category, and zeros is 0
    data:
      X: {min: sure, max: sure}
    outputs:
      Y: {shape: "X.shape + [count]", dtype: float32}
    compute:
      Y: prim.cast(prim.reshape(checked, X.shape + [1]) == prim.iota(count), float32)
    grad: {X: None}
    examples:
      - {given: {X: "int64[n, 1]", cats_int64s: [0, 1, 3]}, gives: ["float32[n, 1, 3]"]}
      - {given: {X: "string[n]", cats_strings: [a, b]}, gives: ["float32[n, 2]"]}
      - {given: {X: "int64[n]"}, breaks: categories}
      - {given: {X: "int64[2]", cats_strings: [a], zeros: false}, breaks: category-type}
