format: 1
dialect: prim

# Released names that no shipped rule needs any more. They stay for the files of users.
helpers:
  clamped_end(size, end, low, high):
    return: >-
      high if fixed(end) and end >= 2**62 else low if fixed(end) and end <= -2**62
      else max(end + size, low) if end < 0 else min(end, high)
