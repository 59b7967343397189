format: 1
dialect: paddle

# A graph is held by columns: the edges into node n are those from colptr[n] up to colptr[n + 1], and `row` has the
# source of each.
helpers:
  renumbered(nodes, others):
    doc: >-
      Numbers the nodes by position, and then those of the others that are new, as they first occur. For both lists
      joined, gives the number of each, and whether it brought a number. A node that stands twice has its last.
    let:
      joined: prim.concat([nodes, others], 0)
      places: prim.iota(joined.numel)
      ranking: prim.argsort(joined, 0)
      ranked: prim.take(joined, ranking, 0)
      runs: prim.scan(prim.cast(ranked != prim.take(ranked, prim.maximum(places - 1, 0), 0), int64), 0, 'sum')
      group: prim.scatter(places, ranking, runs, 0)
      # Among equals, the last of the nodes has the least key, or else the first of the others.
      keys: prim.where(places < nodes.numel, nodes.numel - 1 - places, places)
      leader: prim.take(keys, prim.take(prim.scatter(prim.full_like(places, joined.numel), group, keys, 0, 'min'), group, 0), 0)
      is_listed: (places < nodes.numel) | (leader == places)
    return: "[prim.take(prim.scan(prim.cast(is_listed, int64), 0, 'sum') - 1, leader, 0), is_listed]"

  new_nodes(known_nodes, others):
    doc: Those of the others that are not known, as they first occur.
    let:
      is_new: prim.narrow(renumbered(known_nodes, others)[1], 0, known_nodes.numel, others.numel)
    return: prim.take(others, prim.true_positions(is_new), 0)

  sampled_edges(colptr, nodes, most, total, weights):
    doc: >-
      Draws so many edges into each node, or all for a number below 0, with or without weights. A node that has no more
      keeps their order. Gives the edges into all the nodes, whether each was drawn, and how many were for each node.
    let:
      columns: counted_from_front(nodes, colptr.numel - 1)
      starts: prim.cast(prim.take(flat_list(colptr), columns, 0), int64)
      ends: prim.cast(prim.take(flat_list(colptr), columns + 1, 0), int64)
      degrees: stopping_at((starts < 0) | (ends < starts) | (ends > total), ends - starts, 'colptr must rise within the edges')
      owners: paddle.repeat_interleave_with_tensor_index(prim.iota(nodes.numel), degrees, 0)
      count: owners.numel
      turns: prim.iota(count) - prim.take(prim.scan(degrees, 0, 'sum') - degrees, owners, 0)
      edges: prim.take(starts, owners, 0) + turns
      quotas: degrees if most < 0 else prim.minimum(degrees, most)
      # Each edge arrives after an exponential time at the rate of its weight, and the earliest are drawn.
      delays: -prim.log1p(-random_fractions(entropy(), [count], 53))
      times: delays if weights is None else delays / prim.cast(prim.take(flat_list(weights), edges, 0), float64)
      by_time: prim.argsort(prim.where(prim.take(quotas < degrees, owners, 0), times, 0), 0)
      ranking: prim.take(by_time, prim.argsort(prim.take(owners, by_time, 0), 0), 0)
    return: "[prim.take(edges, ranking, 0), turns < prim.take(quotas, owners, 0), quotas]"

  sampled_hops(row, colptr, nodes, sample_sizes):
    doc: >-
      For all hops, the nodes that were asked, the edges drawn and their count for each. A hop asks the sources that the
      one before it found, less those that it asked, in rising order.
    let:
      drawn: sampled_edges(colptr, nodes, sample_sizes[0], row.numel, None)
      own: "[nodes, prim.take(drawn[0], prim.true_positions(drawn[1]), 0), drawn[2]]"
      found: prim.take(flat_list(row), own[1], 0)
      later: sampled_hops(row, colptr, new_nodes(nodes, prim.take(found, prim.argsort(found, 0), 0)), sample_sizes[1:])
    return: own if len(sample_sizes) == 1 else [prim.concat(parts, 0) for parts in zip(own, later)]

templates:
  # An heir calls the nodes that it asks `x`.
  on_columns:
    types: {T: indices}
    let:
      total: list_length('row', row)
      columns: list_length('colptr', colptr) - 1
      asked: list_length('the nodes', x)
    require:
      - use: "[total, columns, asked]"
      - use: indexable(tensor([max(columns, 0)], T), 0, x)
      - id: edge-ids
        when: return_eids
        that: list_length('eids', eids) >= total
        else: "{eids} must hold an id for each of the {total} edges"
    data:
      colptr: {offsets: total}
      x: {indexes: columns, min: "0"}
    flops: "0"

  sampling_neighbors:
    extends: on_columns
    attrs: {sample_size: int, return_eids: bool}
    let:
      drawn: sampled_edges(colptr, flat_list(x), sample_size, total, weights)
      edges: prim.take(drawn[0], prim.true_positions(drawn[1]), 0)
    sizes:
      neighbors: {max: "asked * (total if sample_size < 0 else min(sample_size, total))", from: "count_true(drawn[1])"}

ops:
  graph_sample_neighbors:
    extends: sampling_neighbors
    doc: Draws at most sample_size edges into each node of x, or all for -1. Gives their sources, counts and ids.
    inputs:
      row: T
      colptr: T
      x: T
      eids: {type: T, optional: true}
      perm_buffer: {type: T, optional: true}
    attrs: {flag_perm_buffer: bool}
    let: {weights: None}
    require:
      - use: list_length('perm_buffer', perm_buffer) if flag_perm_buffer else None
    outputs:
      out: {shape: "[neighbors]", dtype: T}
      out_count: {shape: "[asked]", dtype: int32}
      out_eids: {when: return_eids, shape: "[neighbors]", dtype: T}
    compute:
      out: prim.take(flat_list(row), edges, 0)
      out_count: prim.cast(drawn[2], int32)
      out_eids: prim.take(flat_list(eids), edges, 0)
    examples:
      - given: &sampling {row: "int64[e]", colptr: "int64[4]", x: "int64[n]", sample_size: 2, return_eids: false, flag_perm_buffer: false}
        gives: ["int64[-1]", "int32[n]", null]
      - {given: {<<: *sampling, row: "int64[3]", eids: "int64[2]", return_eids: true}, breaks: edge-ids}

  weighted_sample_neighbors:
    extends: sampling_neighbors
    doc: graph_sample_neighbors, in which each draw picks among the edges that are left in proportion to their weights.
    inputs:
      row: T
      colptr: T
      edge_weight: {type: float32, as: weights}
      input_nodes: {type: T, as: x}
      eids: {type: T, optional: true}
    require:
      - id: edge-weights
        that: list_length('edge_weight', weights) >= total
        else: "{weights} must hold a weight for each of the {total} edges"
    data:
      x: null
      input_nodes: {indexes: columns, min: "0"}
      edge_weight: {above: "0"}
    outputs:
      out_neighbors: {shape: "[neighbors]", dtype: T}
      out_count: {shape: "[asked]", dtype: int32}
      out_eids: {when: return_eids, shape: "[neighbors]", dtype: T}
    compute:
      out_neighbors: prim.take(flat_list(row), edges, 0)
      out_count: prim.cast(drawn[2], int32)
      out_eids: prim.take(flat_list(eids), edges, 0)
    examples:
      - given: &weighing
          {row: "int64[3]", colptr: "int64[4]", edge_weight: "float32[3]", input_nodes: "int64[n]", sample_size: 2, return_eids: false}
        gives: ["int64[-1]", "int32[n]", null]
      - {given: {<<: *weighing, edge_weight: "float32[2]"}, breaks: edge-weights}

  graph_khop_sampler:
    extends: on_columns
    doc: >-
      graph_sample_neighbors for several hops, and then reindex_graph. It gives the new numbers of the edges' ends, the
      node that each number stands for, the numbers of x, and the ids of the edges.
    inputs:
      row: T
      colptr: T
      x: T
      eids: {type: T, optional: true}
    attrs: {sample_sizes: "list[int]", return_eids: bool}
    let:
      hops: sampled_hops(row, colptr, new_nodes(prim.full([0], 0, T), flat_list(x)), sample_sizes)
      # x brings no number, as its nodes are among those that were asked.
      others: prim.concat([prim.take(flat_list(row), hops[1], 0), flat_list(x)], 0)
      numbering: renumbered(hops[0], others)
      numbers: prim.cast(numbering[0], T)
    require:
      - id: empty-graph
        that: total >= 1 and asked >= 1
        else: there must be an edge and a node to begin at, but there are {total} and {asked}
      - id: hops
        that: len(sample_sizes) >= 1
        else: sample_sizes must hold a number for one hop or more
    data:
      row: {min: "0", below: columns}
    sizes:
      edges: {from: "prim.reduce(hops[2], [0], 'sum')"}
      nodes: {min: "1", from: "count_true(numbering[1])"}
    outputs:
      out_src: {shape: "[edges, 1]", dtype: T}
      out_dst: {shape: "[edges, 1]", dtype: T}
      sample_index: {shape: "[nodes]", dtype: T}
      reindex_x: {shape: "[asked]", dtype: T}
      out_eids: {when: return_eids, shape: "[edges]", dtype: T}
    compute:
      out_src: prim.reshape(prim.narrow(numbers, 0, hops[0].numel, edges), [edges, 1])
      out_dst: prim.reshape(prim.take(numbers, owners_of(hops[2], edges), 0), [edges, 1])
      sample_index: prim.take(prim.concat([hops[0], others], 0), prim.true_positions(numbering[1]), 0)
      reindex_x: prim.narrow(numbers, 0, numbers.numel - asked, asked)
      out_eids: prim.take(flat_list(eids), prim.narrow(hops[1], 0, 0, edges), 0)
    examples:
      - given: &hopping {row: "int64[3]", colptr: "int64[4]", x: "int64[n]", sample_sizes: [2], return_eids: false}
        gives: ["int64[-1, 1]", "int64[-1, 1]", "int64[-1]", "int64[n]", null]
      - {given: {<<: *hopping, row: "int64[0]"}, breaks: empty-graph}
      - {given: {<<: *hopping, sample_sizes: []}, breaks: hops}

  reindex_graph:
    doc: >-
      Numbers the nodes of x from 0, and then their neighbours as they first occur. It gives the new numbers of the edges'
      ends, and the node that each stands for. `count` holds how many neighbours each node has, for one kind of edge
      after another.
    types: {T: indices}
    inputs:
      x: T
      neighbors: T
      count: int32
      hashtable_value: {type: int32, optional: true}
      hashtable_index: {type: int32, optional: true}
    let:
      asked: list_length('x', x)
      edges: list_length('neighbors', neighbors)
      counts: list_length('count', count)
      numbering: renumbered(flat_list(x), flat_list(neighbors))
      numbers: prim.cast(numbering[0], T)
    require:
      - use: "[edges] + [list_length('a hash table', table) for table in [hashtable_value, hashtable_index] if table is not None]"
      - id: counts
        that: 1 <= asked <= counts and counts % asked == 0
        else: "{counts} counts are not as many for each of {asked} nodes, of which there must be one or more"
    data:
      count: {adds_up_to: edges}
    sizes:
      nodes: {min: asked, max: asked + edges, from: "count_true(numbering[1])"}
    outputs:
      reindex_src: {shape: "[edges]", dtype: T}
      reindex_dst: {shape: "[edges]", dtype: T}
      out_nodes: {shape: "[nodes]", dtype: T}
    compute:
      reindex_src: prim.narrow(numbers, 0, asked, edges)
      reindex_dst: prim.take(numbers, owners_of(count, edges) % asked, 0)
      out_nodes: prim.take(prim.concat([flat_list(x), flat_list(neighbors)], 0), prim.true_positions(numbering[1]), 0)
    flops: "0"
    examples:
      - {given: {x: "int64[2]", neighbors: "int64[e]", count: "int32[4]"}, gives: ["int64[e]", "int64[e]", "int64[-1]"]}
      - {given: {x: "int64[2]", neighbors: "int64[5]", count: "int32[3]"}, breaks: counts}
