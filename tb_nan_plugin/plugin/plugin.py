"""The entry point that TensorBoard loads."""

from typing import TYPE_CHECKING

from tensorboard.plugins import base_plugin

from tb_nan_plugin.format.schema import PLUGIN_NAME
from tb_nan_plugin.plugin.loader import Loader
from tb_nan_plugin.plugin.roots import absolute, roots
from tb_nan_plugin.plugin.routes import Routes
from tb_nan_plugin.reading.index import Index

if TYPE_CHECKING:
    from _typeshed.wsgi import WSGIApplication


class NumericsPlugin(base_plugin.TBPlugin):
    """Reads the event files itself: TensorBoard's data provider samples, and drops NaN steps."""

    plugin_name = PLUGIN_NAME

    def __init__(self, context: base_plugin.TBContext) -> None:
        spec = getattr(context.flags, "logdir_spec", None)
        folders = roots(context.logdir, spec)
        self._loader = Loader(Index(folders))
        self._logdir = absolute(next(iter(folders), "."))

    def get_plugin_apps(self) -> dict[str, "WSGIApplication"]:
        return Routes(self._loader, self._logdir).apps()

    def data_plugin_names(self) -> tuple[str, ...]:
        """TensorBoard shows the tab when it has seen data of any of these."""
        return (PLUGIN_NAME, "scalars", "histograms")

    def is_active(self) -> bool:
        return self._loader.has_runs

    def frontend_metadata(self) -> base_plugin.FrontendMetadata:
        return base_plugin.FrontendMetadata(es_module_path="/index.js", tab_name="Numerics")
