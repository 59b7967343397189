format: 1
dialect: com_microsoft

# Text generation around a decoder sub-graph. Model type 0 is a decoder alone, 1 has an encoder, and 2 is Whisper.
helpers:
  first_decoder_step(decoder, prompt):
    doc: A decoder on its prompt. It takes the ids, their positions, a mask, and a past for each layer, which is empty unless it is a buffer.
    let:
      layers: decoder.output_count - 1
      pasts: decoder.inputs[3:3 + layers]
      is_buffer: len(decoder.inputs) > 3 + layers
    require:
      - id: decoder-signature
        that: layers >= 1 and len(decoder.inputs) - layers in [3, 4, 6] and all(past.rank == 5 for past in pasts)
        else: >-
          the decoder takes {len(decoder.inputs)} values and gives {decoder.output_count}, but must take ids, positions, a mask
          and a 5-D past for each layer, and give logits and a present for each
    return: >-
      run(decoder, [tensor(prompt, int32)] * 3
                   + [tensor([2, prompt[0], past.shape[2], past.shape[3] if is_buffer else 0, past.shape[4]], past.dtype) for past in pasts]
                   + decoder.inputs[3 + layers:])

  forced_length(ids):
    require:
      - use: of_rank('decoder_input_ids', ids, [2])
    return: ids.shape[1]

templates:
  search:
    attrs:
      decoder: graph
      decoder_start_token_id: {type: int, default: -1}
      encoder: {type: graph, default: null}
      eos_token_id: int
      init_decoder: {type: graph, default: null}
      max_length: {type: int, operand: int32}
      model_type: {type: int, default: 0, choices: [0, 1, 2]}
      no_repeat_ngram_size: {type: int, default: 0}
      pad_token_id: int
      vocab_size: {type: int, default: -1}
    let:
      batch: input_ids.shape[0]
      prompt_length: input_ids.shape[1] if model_type == 0 else 1
      source: tensor(input_ids.shape, input_ids.dtype)
      first_step: >-
        first_decoder_step(decoder if init_decoder is None else init_decoder, [batch * num_beams, prompt_length]) if model_type == 0
        else run(encoder, [source] + ([source] if model_type == 1 else []) + encoder.inputs[2 if model_type == 1 else 1:])
      logits: run(decoder, decoder.inputs)[0]
      vocabulary: vocab_size if vocab_size > 0 else logits.shape[2]
    require:
      - use: of_rank('input_ids', input_ids, [3 if model_type == 2 else 2])
      - id: model-type
        that: (encoder is None) == (model_type == 0) and (input_ids.dtype == int32) == (model_type != 2)
        else: model_type is {model_type}; only 0 does without an encoder, and only 2 takes features of floats
      - id: max-length
        that: prompt_length < max_length <= 16384
        else: max_length is {max_length}, but must be above the {prompt_length} tokens of the prompt, and at most 16384
      - id: beams
        that: 1 <= num_return_sequences <= num_beams <= 128
        else: "{num_return_sequences} sequences cannot be returned from {num_beams} beams, of which there are at most 128"
      - use: first_step
      - id: decoder-outputs
        that: decoder.output_count >= 1
        else: the decoder gives nothing, but its first output must be the logits
      - id: logits
        that: logits.rank == 3 and vocabulary <= logits.shape[2]
        else: the decoder's logits are {logits.shape}, but must be 3-D and cover the vocabulary
      - use: shaped_as('vocab_mask', vocab_mask, [vocabulary])
      - use: shaped_as('prefix_vocab_mask', prefix_vocab_mask, [batch, vocabulary])
      - use: shaped_as('attention_mask', attention_mask, input_ids.shape)

  greedy_search:
    extends: search
    inputs:
      input_ids: int32
      min_length: {type: int32, optional: true}
      repetition_penalty: {type: float32, optional: true}
      vocab_mask: {type: int32, optional: true}
      prefix_vocab_mask: {type: int32, optional: true}
      attention_mask: {type: int32, optional: true}
    operands: [input_ids, max_length, min_length, repetition_penalty, vocab_mask, prefix_vocab_mask, attention_mask]
    let: {num_beams: "1", num_return_sequences: "1"}
    outputs:
      sequences: {shape: "[batch, max_length]", dtype: int32}

  beam_search:
    extends: search
    types: {T: [float16, float32]}
    inputs:
      input_ids: [int32, float16, float32]
      min_length: {type: int32, optional: true}
      length_penalty: {type: T, optional: true}
      repetition_penalty: {type: T, optional: true}
      vocab_mask: {type: int32, optional: true}
      prefix_vocab_mask: {type: int32, optional: true}
      attention_mask: {type: int32, optional: true}
      decoder_input_ids: {type: int32, optional: true}
      logits_processor: {type: int32, optional: true}
    attrs:
      early_stopping: {type: bool, default: false}
      num_beams: {type: int, operand: int32}
      num_return_sequences: {type: int, operand: int32}
    let:
      prompt_length: >-
        input_ids.shape[1] if model_type == 0 else 1 if model_type == 1 or decoder_input_ids is None else forced_length(decoder_input_ids)
      score_dtype: float32 if length_penalty is None and repetition_penalty is None else T
    outputs:
      sequences: {shape: "[batch, num_return_sequences, max_length]", dtype: int32}
      sequences_scores: {shape: "[batch, num_return_sequences]", dtype: score_dtype}
      scores: {shape: "[max_length - prompt_length, batch, num_beams, vocabulary]", dtype: score_dtype}

ops:
  GreedySearch:
    extends: greedy_search
    doc: Extends each prompt up to max_length, by the likeliest token at each step.
    examples:
      - given:
          input_ids: "int32[batch, 3]"
          decoder: >-
            graph(int32[-1, -1], int32[-1, -1], int32[-1, -1], float32[2, -1, 4, -1, 8]
                  -> float32[batch, 3, 50], float32[2, batch, 4, 3, 8])
          max_length: 9
          eos_token_id: 1
          pad_token_id: 0
        gives: ["int32[batch, 9]"]
      - given:
          input_ids: "int32[2, 3]"
          encoder: "graph(int32[-1, -1], int32[-1, -1] ->)"
          decoder: "graph(->)"
          model_type: 1
          max_length: 9
          eos_token_id: 1
          pad_token_id: 0
        breaks: decoder-outputs

  Sampling:
    extends: greedy_search
    doc: Extends each prompt up to max_length, by a token that is drawn at each step from the likeliest ones.
    inputs:
      presence_mask: {type: int32, optional: true}
      seed: {type: int32, optional: true}
    attrs:
      custom: {type: bool, default: false}
      filter_value: {type: float, default: -1e20}
      min_tokens_to_keep: {type: int, default: 0}
      presence_penalty: {type: float, default: 0.0}
      temperature: {type: float, default: 1.0}
      top_p: {type: float, default: 0.0}
    operands: [input_ids, max_length, min_length, repetition_penalty, vocab_mask, prefix_vocab_mask, attention_mask, presence_mask, seed]
    require:
      - use: shaped_as('presence_mask', presence_mask, [batch, vocabulary])
    outputs:
      filtered_logits: {shape: "[batch, vocabulary]", dtype: float32}

  BeamSearch:
    extends: beam_search
    doc: The best continuations of each prompt, from a search that keeps so many beams.
    operands:
      [input_ids, max_length, min_length, num_beams, num_return_sequences, length_penalty, repetition_penalty, vocab_mask,
       prefix_vocab_mask, attention_mask, decoder_input_ids, logits_processor]

  WhisperBeamSearch:
    extends: beam_search
    doc: BeamSearch on audio features. It can also give the cross-attention scores of the tokens, and how likely it is that nobody speaks.
    inputs:
      cross_qk_layer_head: {type: int32, optional: true}
      extra_decoding_ids: {type: int32, optional: true}
      temperature: {type: T, optional: true}
    attrs:
      beginning_timestamp_token_id: {type: int, default: null}
      decoder_output_cross_qk: {type: bool, default: false}
      model_type: {type: int, default: 2, choices: [2]}
      no_speech_token_id: {type: int, default: null}
      no_timestamps_token_id: {type: int, default: null}
      start_of_lm_token_id: {type: int, default: null}
      transcribe_token_id: {type: int, default: null}
      translate_token_id: {type: int, default: null}
    operands:
      [input_ids, max_length, min_length, num_beams, num_return_sequences, length_penalty, repetition_penalty, vocab_mask,
       prefix_vocab_mask, attention_mask, decoder_input_ids, logits_processor, cross_qk_layer_head, extra_decoding_ids, temperature]
    require:
      - use: "[of_rank('cross_qk_layer_head', cross_qk_layer_head, [2]), of_rank('extra_decoding_ids', extra_decoding_ids, [2])]"
      - use: None if extra_decoding_ids is None else shaped_as('extra_decoding_ids', extra_decoding_ids, [batch, extra_decoding_ids.shape[1]])
    sizes:
      decoded: {max: max_length}
    outputs:
      cross_qk:
        shape: "[batch, num_return_sequences, unknown if cross_qk_layer_head is None else cross_qk_layer_head.shape[0], decoded, unknown]"
        dtype: float32
      non_speech_probs: {shape: "[batch]", dtype: score_dtype}
