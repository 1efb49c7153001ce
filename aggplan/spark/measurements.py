"""What one application has learned of its links, by timing them."""

import threading
import warnings
from collections.abc import Mapping

from ..discovery.measuring import MeasuredLinks, measure_links
from ..errors import RunError
from ..model.topology import Topology
from .backend.call_sites import described
from .backend.failures import SPARK_ERRORS, is_cancellation, java_reason
from .backend.jvm import Executor, Jvm
from .backend.link_timer import TRIES, timed_rounds


class Measurements:
    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._links, self._failures = MeasuredLinks(), 0
        self.topology: Topology | None = None

    def updated(self, jvm: Jvm) -> Topology | None:
        """The topology, with any host that is new. A failure only warns."""
        with self._lock:
            try:
                if self._failures < TRIES:
                    self.measure_new_hosts(jvm)
            except RunError as error:
                self._failures += 1
                warnings.warn(f"aggplan {error}", RuntimeWarning, stacklevel=2)
            return self.topology

    def measure_new_hosts(self, jvm: Jvm) -> Topology:
        with self._lock:
            driver, *workers = jvm.hosts(may_ask=True)
            machine_of = {host.name: host.machine for host in (driver, *workers)}
            # One pod stands for its node.
            machines = {driver.machine: Executor(driver.name, "driver")}
            for executor in () if jvm.is_local else jvm.executors():
                machines[machine_of.get(executor.host, executor.host)] = executor
            if self.topology is None or machines.keys() - self._links.hosts:
                self._links = self._time(jvm, machines)
                self.topology = self._links.topology()
            return self.topology

    def _time(self, jvm: Jvm, machines: Mapping[str, Executor]) -> MeasuredLinks:
        try:
            with (
                described(jvm.context, "aggplan: measure the links"),
                timed_rounds(jvm, machines) as read,
            ):
                return measure_links(list(machines), read, self._links)
        except (RunError, *SPARK_ERRORS) as error:
            if is_cancellation(error):
                raise
            raise RunError(f"could not measure the links: {java_reason(error)}") from error
