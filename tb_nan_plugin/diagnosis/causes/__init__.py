"""The rules that name a cause. Each claims it only with evidence from the run's own numbers."""

from tb_nan_plugin.diagnosis.causes import (
    data,
    gradients,
    growth,
    operations,
    probabilities,
    state,
    unknown,
)
from tb_nan_plugin.diagnosis.causes.base import Cause, Rule
from tb_nan_plugin.diagnosis.origin import Origin
from tb_nan_plugin.diagnosis.step import Step

# The first rule that applies wins, so those that name a root come before those that name a symptom.
_RULES: tuple[Rule, ...] = (
    state.bad_initial_weights,
    state.bad_optimizer_state,
    state.bad_learning_rate,
    gradients.loss_scale_collapse,
    data.bad_data,
    data.label_out_of_range,
    gradients.clipping_overflow,
    state.epsilon_underflow,
    state.normalization_statistics,
    probabilities.zero_row,
    probabilities.masked_softmax_row,
    operations.unselected_branch,
    probabilities.log_of_zero,
    operations.mask_arithmetic,
    operations.infinite_slope,
    operations.division_by_zero,
    operations.outside_domain,
    growth.divergence,
    state.optimizer_overflow,
    growth.float16_overflow,
    growth.overflow,
    gradients.non_finite_gradient,
)


def find_cause(step: Step, origin: Origin) -> Cause:
    causes = filter(None, (rule(step, origin) for rule in _RULES))
    return next(causes, None) or unknown.unknown(step, origin)
