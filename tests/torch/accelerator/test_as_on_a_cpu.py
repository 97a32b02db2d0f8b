"""The tests that take a `device`, on this one."""

from tests.torch.test_harm import *  # noqa: F403
from tests.torch.test_kernel import *  # noqa: F403
from tests.torch.test_spikes import *  # noqa: F403
from tests.torch.test_summaries import *  # noqa: F403
