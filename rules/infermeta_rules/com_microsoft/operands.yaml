format: 1
dialect: com_microsoft

helpers:
  of_rank(name, x, ranks):
    doc: An input, unless it is absent, must have one of the ranks.
    require:
      - id: rank
        when: x is not None
        that: x.rank in ranks
        else: "{name} is {x.shape}, but its rank must be in {ranks}"

  part_size(name, size, count):
    doc: The size of each of so many equal parts, such as the heads of a hidden axis.
    require:
      - id: equal-parts
        that: count >= 1 and size % count == 0
        else: the {size} elements of {name} do not make {count} equal parts
    return: size // count

  given_together(names, parts):
    require:
      - id: together
        that: all(part is None for part in parts) or all(part is not None for part in parts)
        else: "{names} must be given together, or not at all"

  given_if(wanted, name, x, setting):
    doc: An optional input is there just when the setting, which is put in words, asks for it.
    require:
      - id: needed
        that: (x is not None) == wanted
        else: "{name} must be given with {setting}, and only then"
