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
        "activated", "addressed_corner", "addressed_sizes", "as_real", "border_sources", "broadcast_all", "bytes",
        "centred", "centred_operand", "clamped_index", "clipped", "copied_borders", "diagonal_offsets",
        "einsum_arranged", "einsum_contracted", "einsum_diagonal", "einsum_dims", "einsum_flops", "einsum_labels",
        "einsum_letters", "einsum_size", "einsum_unique", "element_type", "equal_parts", "filtered",
        "for_each_axis", "gelu_of", "has_channels", "has_pixels", "holds_one_number", "ieee_floats", "interpolable",
        "inverse_rms", "is_one_number", "laid_against", "less_zero_point", "mean_along",
        "mean_square", "mirrored_index", "one_or_each", "paired_with_scale", "per_channel", "pool_count",
        "pool_windows", "runnable_tensor", "same_padding", "saturated", "scale_fits", "scale_floats", "scaled_by",
        "shaped_as", "slab", "softplus_of", "sorted_rows", "split_padding", "standardised", "tap_weight", "tapped",
        "taps_around", "transposed_by_phase", "with_channel_bias",
        "by_head", "grouped_product", "head_shape", "packed_heads", "repeated_heads", "swish_of",
        "bin_cover",
        "loss_shape", "picked_loss",
    ),
    "paddle": (
        "corner", "folded_count", "mean_over", "piece_value", "running_logsumexp", "scaled_and_shifted",
        "with_new_axes",
    ),
}  # fmt: skip
