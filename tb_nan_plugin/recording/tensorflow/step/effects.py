"""Sorts a graph's ops by what running them does. An op that is not listed may do anything."""

import enum

from tb_nan_plugin.recording.tensorflow.base.tensorflow_private import tf

CALLS = ("PartitionedCall", "StatefulPartitionedCall")
BRANCHES = ("If", "StatelessIf", "Case", "StatelessCase")
LOOPS = ("While", "StatelessWhile")
CHECKS = ("Assert", "CheckNumerics", "CheckNumericsV2")


class Effect(enum.Enum):
    NONE = enum.auto()  # It computes, or reads and writes variables.
    DRAWS = enum.auto()  # random numbers whose seed is in no variable
    FETCHES = enum.auto()  # from an iterator, a queue, a table, a file or the clock
    REPORTS = enum.auto()  # It prints, or writes a summary.
    COMMUNICATES = enum.auto()  # with other replicas or workers
    PYTHON = enum.auto()  # It calls the user's Python.
    UNKNOWN = enum.auto()


_NAMES = {
    Effect.NONE: (
        *(*CALLS, *BRANCHES, *LOOPS, *CHECKS, "NoOp"),
        *("AssignVariableOp", "AssignAddVariableOp", "AssignSubVariableOp", "ReadVariableOp"),
        *("VariableShape", "VarIsInitializedOp", "DisableCopyOnRead", "ResourceCountUpTo"),
        *("ResourceGather", "ResourceGatherNd", "ResourceStridedSliceAssign"),
        *("RngReadAndSkip", "RngSkip", "StatefulRandomBinomial", "StatefulTruncatedNormal"),
    ),
    Effect.DRAWS: (
        *("RandomUniform", "RandomUniformInt", "RandomStandardNormal", "RandomShuffle"),
        *("RandomGamma", "RandomPoisson", "RandomPoissonV2", "Multinomial"),
        *("TruncatedNormal", "ParameterizedTruncatedNormal"),
    ),
    Effect.FETCHES: (
        *("LookupTableFindV2", "LookupTableSizeV2", "LookupTableExportV2", "QueueSizeV2"),
        *("ReadFile", "MatchingFiles", "Timestamp"),
    ),
    Effect.REPORTS: (
        *("PrintV2", "WriteSummary", "WriteScalarSummary", "WriteHistogramSummary"),
        *("WriteImageSummary", "WriteAudioSummary", "WriteRawProtoSummary", "FlushSummaryWriter"),
    ),
    Effect.PYTHON: ("PyFunc", "PyFuncStateless", "EagerPyFunc"),
}
_FAMILIES = {  # by the beginning of their names
    Effect.NONE: (
        *("ResourceApply", "ResourceSparseApply", "ResourceScatter"),
        *("StatefulUniform", "StatefulStandardNormal", "CudnnRNN"),
    ),
    Effect.FETCHES: ("IteratorGetNext", "MultiDeviceIteratorGetNext", "QueueDequeue"),
    Effect.COMMUNICATES: ("Collective", "Nccl"),
}
_known = {name: effect for effect, names in _NAMES.items() for name in names}


def effect_of(op: tf.Operation) -> Effect:
    if op.type not in _known:
        family = (effect for effect, starts in _FAMILIES.items() if op.type.startswith(starts))
        _known[op.type] = next(family, Effect.NONE if _only_computes(op) else Effect.UNKNOWN)
    return _known[op.type]


def reaches_outside(op: tf.Operation) -> bool:
    return effect_of(op) is not Effect.NONE


def _only_computes(op: tf.Operation) -> bool:
    """TensorFlow itself folds, merges and repeats such ops as it likes."""
    definition = op.op_def
    calls = any("func" in attr.type for attr in definition.attr)
    return not (definition.is_stateful or calls) and bool(definition.output_arg)
