import jax
import pytest

jax.config.update("jax_num_cpu_devices", 4)


@pytest.fixture(autouse=True)
def no_complaints(recwarn):
    """A fault in the recording only warns, and must fail a test all the same."""
    yield
    assert [str(one.message) for one in recwarn if "[numerics]" in str(one.message)] == []
