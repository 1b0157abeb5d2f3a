from spanzoo.models.baseline_plus_plus import BaselinePlusPlus


class Boundary(BaselinePlusPlus):
    """`BaselinePlusPlus` with an `AnswerPointer` as the decoder (Burkle eqs. 19–21).

    With unidirectional encoders and a `MatchLSTM` as `mix`, it is Wang and Jiang's network. The `transformer` preset
    uses this class with a `TransformerEncoder` and a `LinearDecoder`.
    """
