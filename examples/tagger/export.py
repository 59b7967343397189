"""Writes the demo program, its weights, one batch and Paddle's result for it. Only this script needs Paddle."""

from pathlib import Path

import numpy as np
import paddle
from paddle import nn
from paddle.nn import functional

WORDS, POSITIONS, WIDTH, TAGS = 50, 32, 16, 5


class Tagger(nn.Layer):
    """Scores a tag for each word, with one attention block over learnt positions."""

    def __init__(self) -> None:
        super().__init__()
        self.words = nn.Embedding(WORDS, WIDTH)
        self.positions = self.create_parameter([POSITIONS, WIDTH])
        self.query, self.key, self.value = (nn.Linear(WIDTH, WIDTH) for _ in range(3))
        self.norm = nn.LayerNorm(WIDTH)
        self.tags = nn.Linear(WIDTH, TAGS)

    def forward(self, ids: paddle.Tensor) -> paddle.Tensor:
        hidden = self.words(ids) + self.positions[: paddle.shape(ids)[1]]
        scores = paddle.matmul(self.query(hidden), self.key(hidden), transpose_y=True) * WIDTH**-0.5
        hidden = self.norm(hidden + paddle.matmul(functional.softmax(scores), self.value(hidden)))
        return functional.softmax(self.tags(hidden))


def main() -> None:
    folder = Path(__file__).parent
    paddle.seed(0)
    model = Tagger()
    model.eval()
    ids = np.random.default_rng(0).integers(WORDS, size=(2, 7))
    np.savez(folder / "inputs.npz", ids=ids)
    np.save(folder / "expected.npy", model(paddle.to_tensor(ids)).numpy())
    paddle.jit.save(model, str(folder / "tagger"), [paddle.static.InputSpec([-1, -1], "int64", "ids")])
    (folder / "tagger.pdiparams.info").unlink(missing_ok=True)


if __name__ == "__main__":
    main()
