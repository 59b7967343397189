"""The shipped rules: a folder for each dialect with a file for each op family, and `common` for what they share."""

# Users wrote rules for other dialects before those were shipped. So only these may hide a name that a user's file
# defines or reaches elsewhere.
FIRST_DIALECTS = ("prim", "onnx", "paddle")

# The helpers of `common` that were released in a dialect. A user's file still finds them at that dialect's turn,
# so that a move never changes which of two helpers of one name it gets.
MOVED_TO_COMMON = {
    "prim": (
        "axes_in", "axis_in", "ceil_div", "indexable", "is_empty", "joined_shape", "joined_value",
        "padded_shape", "reduced_shape", "root_of_squares", "slice_length", "slice_start", "spreads_to",
        "unit_coordinates", "widened", "window_count", "with_size", "without_axes",
    ),
    "onnx": (
        "activated", "addressed_corner", "border_sources", "broadcast_all", "centred", "clamped_index",
        "copied_borders", "einsum_arranged", "einsum_contracted", "einsum_diagonal", "einsum_dims", "einsum_flops",
        "einsum_labels", "einsum_letters", "einsum_size", "einsum_unique", "equal_parts", "gelu_of", "inverse_rms",
        "mean_along", "mean_square", "same_padding", "slab", "softplus_of", "standardised", "tap_weight",
        "element_type", "shaped_as",
    ),
    "paddle": (
        "corner", "folded_count", "mean_over", "piece_value", "scaled_and_shifted", "with_new_axes",
    ),
}  # fmt: skip
