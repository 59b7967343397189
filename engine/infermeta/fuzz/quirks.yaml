# What a rule's signature cannot tell about calling an op in a framework. An op is named without the framework's
# own dialect, and with any other: TopK, com_microsoft.Attention.
#
# any_values:     the op's values are not compared in a call that has these attributes
# outputs:        only so many outputs are compared; the rest are the framework's scratch space
# intermediates:  so many outputs at the front are not handed out
# unreachable:    why the op cannot be called by itself

paddle:
  # These take the device as their last argument.
  placed: [arange, empty, empty_like, eye, full, full_int_array, full_like, gaussian, linspace, randint, randperm,
           truncated_gaussian_random, uniform,
           assign_value, decode_jpeg, full_batch_size_like,
           logspace, ones, ones_like, range_v2, tril_indices, triu_indices, zeros, zeros_like]
  # Their functions lack these attributes, and act as if they had these values.
  fixed:
    argmax: {flatten: false}
    argmin: {flatten: false}
  # In static mode their functions take these further arguments.
  static_extras: {unique: [true]}
  any_values:
    bernoulli: {}
    binomial: {}
    class_center_sample: {}
    coalesce_tensor: {copy_data: false, set_constant: false}
    dirichlet: {}
    dropout: {is_test: false}
    eigh: {}  # The signs of the vectors are free, here and in the next and in svd.
    eigvals: {}  # Their order is free.
    eigvalsh: {is_test: false}
    empty: {}
    empty_like: {}
    exponential_: {}
    gaussian: {}
    gaussian_inplace: {}
    graph_khop_sampler: {}
    graph_sample_neighbors: {}
    gumbel_softmax: {}
    multinomial: {}
    poisson: {}
    randint: {}
    random: {}
    randperm: {}
    rrelu: {is_test: false}
    standard_gamma: {}
    svd: {}
    topk: {sorted: false}
    truncated_gaussian_random: {}
    uniform: {}
    uniform_inplace: {}
    uniform_random_batch_size_like: {}
    weighted_sample_neighbors: {}
  intermediates: {gru: 3, gru_unit: 2}
  outputs: {batch_norm: 3, einsum: 1, hsigmoid_loss: 2}
  unreachable:
    array_length: &array it takes or gives a tensor array
    array_read: *array
    array_to_tensor: *array
    array_write: *array
    copy_to: it takes a device
    create_array: *array
  # Why the kernel is not run.
  only_static:
    assign_value: its only function in dynamic mode takes the output
    depend: its output must be its very input
    memcpy_d2h: &device it needs a GPU
    memcpy_h2d: *device
    beam_search: &lod its kernel reads the LoD of a tensor
    box_clip: *lod
    gru: *lod
    lstm: *lod
    sequence_conv: *lod
    sequence_pool: *lod
    all_gather: &group it needs a group of processes
    all_reduce: *group
    all_to_all: *group
    barrier: *group
    broadcast: *group
    c_allreduce_sum: *group
    c_concat: *group
    c_identity: *group
    c_scatter: *group
    c_softmax_with_cross_entropy: *group
    c_softmax_with_multi_label_cross_entropy: *group
    c_split: *group
    comm_init_all: *group
    distributed_fused_lamb_init: *group
    global_gather: *group
    global_scatter: *group
    mp_allreduce_sum: *group
    partial_allgather: *group
    partial_recv: *group
    partial_send: *group
    recv_v2: *group
    reduce: *group
    reduce_scatter: *group
    send_v2: *group
    sync_calc_stream: *group
    sync_comm_stream: *group

onnxruntime:
  # A model of these loads only if it states the sizes of its inputs.
  sized:
    - com_microsoft.EmbedLayerNormalization
    - com_microsoft.GatherBlockQuantized
    - com_microsoft.MatMulNBits
    - com_microsoft.MatMulNBitsMlp
    - com_microsoft.QEmbedLayerNormalization
    - StringNormalizer
  # And of these only if it states that the output at this position is float32.
  float_outputs: {com_microsoft.DecoderMaskedMultiHeadAttention: 3, com_microsoft.MultiHeadAttention: 3}
  unreachable:
    com_microsoft.SparseAttention: its past and its present must be one buffer
    com_microsoft.SparseToDenseMatMul: it takes a sparse tensor
  any_values:
    Bernoulli: {}
    Dropout: {training_mode: true}
    MelWeightMatrix: {}  # The drawn edges are not in order.
    Multinomial: {}
    RandomNormal: {}
    RandomNormalLike: {}
    RandomUniform: {}
    RandomUniformLike: {}
    TopK: {sorted: false}
    com_microsoft.MatMulNBits: {accuracy_level: 4}  # It may round its input to 8 bits.
