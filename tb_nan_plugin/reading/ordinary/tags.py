"""What an ordinary tag holds, going by its name."""

import re

from tb_nan_plugin.format.schema import Phase, Role, Tensor

# Each pattern is matched against a tag's words, in lower case and joined by spaces.
_LOSS = re.compile(
    r"\b(\w*loss(es)?|loss(train|val|valid|test|total|[dg])|cost|nll|objective"
    r"|b?ce|xe|xent(ropy)?|\w*cross ?entropy)\b"
)
_ACCURACY = re.compile(
    r"\b((train|val|valid|test|eval)?acc[su]?|\w*accurac(y|ies)|top ?([1-9]|10|k)|prec [15])\b"
)
_GRADIENT = re.compile(r"\bgrad(ient)?s?\b")
_GRADIENT_NORM = re.compile(r"\b(grad(ient)?s?norms?|gnorm|normgrad)\b")
_NORM = re.compile(r"norms?\b|\bl 2\b")
_WHOLE_NORM = re.compile(r"\b(global|total) ?norm\b")
_WEIGHT = re.compile(
    r"\b(weights?|kernel|bias(es)?|gamma|beta|embeddings|params?|parameters|moving)\b"
)
_LOSS_SCALE = re.compile(r"\b(loss|grad|amp|scaler) ?scal(e|er|ing)\b")
_LEARNING_RATE = re.compile(r"\b(lr|learning ?rate)\b")
_AFTER_CLIPPING = re.compile(r"\b(clipped|post|postclip|after)\b")
_BEFORE_CLIPPING = re.compile(r"\b(pre|before)\b")
# "best_loss" starts at Inf, "loss_weight" is no loss, and "top1_error" is meant to fall.
_ABOUT = re.compile(r"\b(best|min|lowest|weight|coeff?|lambda|ratio|std|variance|time)\b")
_NO_ACCURACY = re.compile(r"\b(err|errors?|gap|diff|drop|delta|steps|grad|prob|probs)\b")
_OTHER_AXIS = re.compile(r"\b(vs|by|per) (samples|tokens|examples|flops|time)\b")


def describe(tag: str, *, histogram: bool) -> Tensor:
    phase, role = _histogram(_words(tag)) if histogram else _scalar(tag)
    traits = ("plain", "histogram") if histogram else ("plain",)
    other_unit = "epoch" in _words(tag).split() or _OTHER_AXIS.search(_words(tag))
    return Tensor(tag, phase, role, traits=(*traits, "epoch") if other_unit else traits)


def _words(tag: str) -> str:
    return " ".join(re.findall("[a-z]+|[0-9]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", tag).lower()))


def _histogram(words: str) -> tuple[Phase | None, Role]:
    if _GRADIENT.search(words):
        return _gradient_phase(words), "variable"
    return ("weight", "variable") if _WEIGHT.search(words) else (None, "value")


def _scalar(tag: str) -> tuple[Phase | None, Role]:
    words = _words(tag)
    if _LOSS_SCALE.search(words):
        return None, "loss_scale"
    of_weights = _WEIGHT.search(words)
    if _GRADIENT_NORM.search(words) or (_GRADIENT.search(words) and _NORM.search(words)):
        return _gradient_phase(words), "variable" if of_weights else "total"
    if _WHOLE_NORM.search(words) and not of_weights:
        return _gradient_phase(words), "total"
    # The last part that says anything decides: "Loss/lr" is a rate, and "lr_0.1/loss" a loss.
    for part in map(_words, reversed(tag.split("/"))):
        if _LOSS.search(part):
            return (None if _ABOUT.search(words) else "loss"), "value"
        if _ACCURACY.search(part):
            other = _ABOUT.search(words) or _NO_ACCURACY.search(words)
            return None, "value" if other else "accuracy"
        if _LEARNING_RATE.search(part):
            return None, "learning_rate"
    return None, "value"


def _gradient_phase(words: str) -> Phase:
    after = _AFTER_CLIPPING.search(words) and not _BEFORE_CLIPPING.search(words)
    return "clip" if after else "gradient"
