from spanzoo.data.errors import InputError


class ConversionError(InputError):
    """Raised if a network can't be converted to ONNX, or if the ONNX graph's logits differ from Keras's logits."""
