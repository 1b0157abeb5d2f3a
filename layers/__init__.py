"""Keras layers, one per file. They take explicit masks, use only `keras.ops`, and run on any backend.

In the docstrings, h is `hidden_size`, [a; b] is a concatenation and ∘ an element-wise product. P or D is the encoded
paragraph and Q the encoded question. docs/models.md lists the papers that the equations come from.
"""

from spanzoo.layers.answer_pointer import AnswerPointer
from spanzoo.layers.coattention import Coattention
from spanzoo.layers.decoders.dynamic_decoder import DynamicDecoder
from spanzoo.layers.decoders.linear_decoder import LinearDecoder
from spanzoo.layers.decoders.position_decoder import PositionDecoder
from spanzoo.layers.decoders.ranking_head import RankingHead
from spanzoo.layers.decoders.recurrent_decoder import RecurrentDecoder
from spanzoo.layers.encoders.attention_block import AttentionBlock
from spanzoo.layers.encoders.block_encoder import BlockEncoder
from spanzoo.layers.encoders.block_stack import BlockStack
from spanzoo.layers.encoders.checkpoint_encoder import CheckpointEncoder
from spanzoo.layers.encoders.convolution_block import ConvolutionBlock
from spanzoo.layers.encoders.encoded import Encoded
from spanzoo.layers.encoders.recurrent import Recurrent
from spanzoo.layers.encoders.recurrent_encoder import RecurrentEncoder
from spanzoo.layers.encoders.transformer_block import TransformerBlock
from spanzoo.layers.encoders.transformer_encoder import TransformerEncoder
from spanzoo.layers.encoders.vector_encoder import VectorEncoder
from spanzoo.layers.encoders.with_matches import WithMatches
from spanzoo.layers.encoders.word_input import WordInput
from spanzoo.layers.highway_maxout import HighwayMaxout
from spanzoo.layers.masking import gather_paragraphs, join, masked_logits, masked_softmax
from spanzoo.layers.matching.attention_mix import AttentionMix
from spanzoo.layers.matching.attention_pool import AttentionPool
from spanzoo.layers.matching.block_fusion import BlockFusion
from spanzoo.layers.matching.coverage import Coverage
from spanzoo.layers.matching.match_lstm import MatchLSTM
from spanzoo.layers.matching.match_prior import MatchPrior
from spanzoo.layers.matching.merge import Merge
from spanzoo.layers.matching.recurrent_fusion import RecurrentFusion
from spanzoo.layers.matching.subword_pool import SubwordPool
from spanzoo.layers.matching.word_match import WordMatch
from spanzoo.layers.sentinel import Sentinel
