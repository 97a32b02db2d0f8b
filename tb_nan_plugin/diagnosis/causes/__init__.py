"""The rules that name a cause. Each claims it only with evidence from the run's own numbers."""

from dataclasses import replace

from tb_nan_plugin.diagnosis.causes import (
    data,
    divergence,
    gradients,
    operations,
    overflow,
    probabilities,
    state,
    targets,
    unknown,
)
from tb_nan_plugin.diagnosis.causes.base import Cause, Rule
from tb_nan_plugin.diagnosis.evidence.origin import Origin
from tb_nan_plugin.diagnosis.evidence.step import Step

# The first rule that applies wins, so those that name a root come before those that name a symptom.
_RULES: tuple[Rule, ...] = (
    state.changed_outside,
    state.bad_initial_weights,
    state.bad_optimizer_state,
    state.bad_learning_rate,
    gradients.loss_scale_collapse,
    data.bad_data,
    state.unwritten_memory,
    targets.label_out_of_range,
    targets.device_assert,
    targets.impossible_alignment,
    targets.target_out_of_range,
    gradients.clipping_overflow,
    state.epsilon_underflow,
    state.normalization_statistics,
    probabilities.zero_row,
    probabilities.masked_softmax_row,
    operations.unselected_branch,
    probabilities.log_of_zero,
    operations.mask_arithmetic,
    operations.infinite_slope,
    operations.repeated_values,
    operations.no_labels,
    operations.division_by_zero,
    operations.outside_domain,
    divergence.outlier,
    divergence.divergence,
    state.optimizer_overflow,
    overflow.float16_overflow,
    overflow.overflow,
    gradients.non_finite_gradient,
    gradients.changed_gradients,
    state.spoilt_average,
)


def find_cause(step: Step, origin: Origin) -> Cause:
    """The first rule's answer, with what moved first among its evidence."""
    causes = filter(None, (rule(step, origin) for rule in _RULES))
    cause = next(causes, None) or unknown.unknown(step, origin)
    first = next(iter(step.leaps), None)
    # What leaps behind the origin, in the failing step itself, is only its victim.
    if first is None or (first.step, first.tensor.rank) > (step.number, origin.row.tensor.rank):
        return cause
    if cause.outlier:
        return cause
    return replace(cause, evidence=[f"What moved first: {first}.", *cause.evidence])
