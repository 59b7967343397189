"""The instructions of a size program, which works on registers of 64 bits.

An instruction is five words: its number, a target, and the operands a, b and c. An operand is a number times 2, or
a register's position times 2, plus 1. A jump goes so many bytes from its own instruction.
"""

WORDS = 5
BYTES = 8 * WORDS

# These set the target register. The first three note an overflow, and division rounds down, and gives 0 for 0.
ADD, SUBTRACT, MULTIPLY, DIVIDE, MINIMUM, MAXIMUM, LESS, LESS_EQUAL, EQUAL, AND, OR = range(11)
WHERE = 11  # b if a else c
JOIN = 12  # a << 32 | b, for a number that is too wide for an operand
SHIFT_LEFT = 13
BIT_LENGTH = 14
ADDRESS = 15  # of the register whose position is a
BLOCK = 16  # the address of block a

# These work on the bits of float64s.
TO_REAL, TO_INTEGER, REAL_ADD, REAL_SUBTRACT, REAL_MULTIPLY, REAL_DIVIDE, REAL_POWER = range(17, 24)
REAL_LESS, REAL_LESS_EQUAL, REAL_EQUAL, SQRT, LOG, FLOOR, ROUND, ROUND_FLOAT32, FLOAT32_BITS = range(24, 33)

# Control. An instruction that needs the host stops the interpreter, and the host goes on from there.
JUMP_UNLESS = 33  # to the target, if a is 0
GUARD = 34  # likewise, but a target of 0 asks the host for another variant of launch b
CHECK = 35  # if a is 0, the host raises the error of check b
EXACT = 36  # after an overflow, or if b, the host works out the formulas a again, with integers of any size
FRAME = 37  # the host sees to it that there are a registers and b blocks
RESERVE = 38  # the host sees to it that block a has b bytes, and keeps its contents if c
SWAP = 39  # of the blocks a and b
BEGIN = 40  # empties the queue. If memory that a record points to moves, the host comes back here
RECORD = 41  # adds the operands that follow to the queue. The target is their number

# What each device does in its own way.
RUN = 42  # the launches in the queue
INPUT = (
    43  # from the target register on: the address of input a, its b sizes, and its strides if c, their unit
)
OUTPUT = 44  # allocates output a, whose b sizes follow the target register, which takes its address
READ = 45  # b words from the address a, into the registers from the target on
EXTERN = 46  # call a. From the target register on are the address and the sizes of each of its arrays
POISON = 47  # sets b bytes from the address a to c
TURN = 48  # a loop goes round, so a long one may look for Ctrl-C
END = 49
LAP = 50  # in a program that is timed: the time since the last lap counts b times for step a

# Blocks are pieces of memory that grow on demand. The others hold the buffers that outlast a segment.
# A device whose kernels are not waited for points FAULT_BLOCK to where they note a bad index.
ARENA_BLOCK, SCRATCH_BLOCK, FAULT_BLOCK, FIRST_LASTING_BLOCK = range(4)
# Of the blocks, and of the slots in them, in bytes.
ALIGNMENT = 64
