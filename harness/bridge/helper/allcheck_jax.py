"""JAX, as the way to XLA: it joins the job's processes, finds their devices, and compiles and runs programs on them."""

from __future__ import annotations

import contextlib
import functools
import os
import sys
from collections.abc import Iterator
from typing import Any

from allcheck_library import held_port, install, load
from allcheck_messages import OpenRequest
from allcheck_stablehlo import ELEMENT_TYPES, Program, text_of
from allcheck_wire import Refusal, Wire

OLDEST_RELEASE = (0, 10)
COORDINATOR_KEY = "xla/coordinator"
# The quick suite needs fewer than this. At level full nearly every call has a program of its own.
EXECUTABLES_KEPT = 2048
# From this size of input, optimizing a program saves more time than it takes.
OPTIMIZED_ELEMENTS = 1 << 19


class Runtime:
    """One process of a JAX job. Making it waits for every other rank to make theirs, and raises a Refusal if JAX cannot start."""

    def __init__(self, wire: Wire, request: OpenRequest) -> None:
        self.timeout = max(int(request["timeout"]), 1)
        host = request["address"] or "127.0.0.1"
        with contextlib.ExitStack() as until_joined:
            # The address goes out first, so that no rank's wait for it includes this one's import.
            if request["rank"] == 0:
                port = until_joined.enter_context(held_port(host))
                wire.store_set(COORDINATOR_KEY, address_of(host, port).encode())
            self.load_modules()
            self.keep_every_bit()
            self.join(wire.store_get(COORDINATOR_KEY).decode(), request)
        self.bind_cpu_collectives(host)
        self.device = self.first_device()
        self.devices = {device.id: device for device in self.jax.devices()}
        self.executable = functools.lru_cache(EXECUTABLES_KEPT)(self.compile)

    def load_modules(self) -> None:
        self.jax = load("jax", install("jax"))
        if self.jax.__version_info__ < OLDEST_RELEASE:
            oldest = ".".join(map(str, OLDEST_RELEASE))
            raise Refusal("unavailable", f"JAX {self.jax.__version__} is too old: the xla backend needs {oldest} or later")
        self.backends = load("jax.extend.backend", install("jax"))
        self.numpy = load("numpy", install("numpy"))
        self.dtypes = {name: self.jax.numpy.dtype(name.replace("e4m3", "e4m3fn")) for name in ELEMENT_TYPES}

    def keep_every_bit(self) -> None:
        """By default JAX narrows 64-bit types, and XLA flushes subnormal floats to zero on the CPU. Older releases always flush."""
        config = self.jax.config
        config.update("jax_enable_x64", True)
        self.keeps_subnormals = hasattr(config, "jax_cpu_flush_subnormals")
        if self.keeps_subnormals:
            config.update("jax_cpu_flush_subnormals", False)

    def join(self, coordinator: str, request: OpenRequest) -> None:
        """Meet the other ranks at the coordinator, which rank 0 starts at that address and no other."""
        config = self.jax.config
        # The service would take SIGTERM for itself.
        config.update("jax_enable_preemption_service", False)
        # gRPC would reach even loopback through a proxy that the environment names.
        os.environ["no_grpc_proxy"] = coordinator.rpartition(":")[0].strip("[]")  # noqa: SIM112
        config.update("jax_check_proxy_envs", False)
        self.jax.distributed.initialize(
            coordinator,
            request["size"],
            request["rank"],
            local_device_ids=[request["local_rank"]],
            cluster_detection_method="deactivate",
            coordinator_bind_address=coordinator,
            initialization_timeout=self.timeout,
            heartbeat_timeout_seconds=self.timeout,
        )

    def bind_cpu_collectives(self, host: str) -> None:
        """Keep XLA's Gloo to the job's interface. JAX has no setting for that, and would listen wherever the host's name resolves to."""
        if self.jax.config.jax_cpu_collectives_implementation != "gloo":
            return
        private = self.jax._src
        interface = os.environ.get("GLOO_SOCKET_IFNAME", "").partition(",")[0]
        where = {"interface": interface} if interface else {"hostname": host}

        def make_client() -> Any:
            # Gloo's thread spins if it has preempted the one that holds a socket's lock, as it does when ranks share cores.
            with starting_patient_threads():
                collectives = private.lib._jax.make_gloo_tcp_collectives(private.distributed.global_state.client, **where)
            return private.xla_bridge.make_cpu_client(collectives)

        self.backends.register_backend_factory("cpu", make_client, priority=0, fail_quietly=False)

    def first_device(self) -> Any:
        """Return this process's first device on the platform that JAX prefers."""
        try:
            return self.jax.local_devices()[0]
        except Exception as error:
            # JAX fails an assertion, with no words, if it has passed over every platform.
            cause = str(error) or f"it finds none for JAX_PLATFORMS={self.jax.config.jax_platforms}"
            raise Refusal("unavailable", f"JAX {self.jax.__version__} has no device for this rank: {cause}") from error

    def compile(self, program: Program, device_ids: tuple[int, ...]) -> Any:
        devices = [self.devices[device_id] for device_id in device_ids]
        overrides = self.cpu_options(program) if self.device.platform == "cpu" else {}
        options = self.backends.get_compile_options(len(devices), 1, self.numpy.array(device_ids), overrides, detailed_logging=False)
        return self.device.client.compile_and_load(text_of(program), devices, options)

    def cpu_options(self, program: Program) -> dict[str, int]:
        """The collective itself is in XLA's runtime. Only the copies and conversions round it are compiled, and short ones unoptimized."""
        options = {"xla_cpu_collective_timeout_seconds": self.timeout, "xla_cpu_parallel_codegen_split_count": 1}
        if program.input_blocks() * program.length < OPTIMIZED_ELEMENTS:
            options["xla_backend_optimization_level"] = 0
        return options

    def run(self, program: Program, device_ids: tuple[int, ...], data: Any) -> Any:
        """Run the program as this rank's replica, and return its output. The input and the output are numpy arrays of bytes.

        Replica i is on device_ids[i], and each of their ranks must make the same call. Only a program's first run on those devices compiles it.
        """
        executable = self.executable(program, device_ids)
        operand = self.jax.device_put(data.reshape(-1).view(self.dtypes[program.dtype]), self.device)
        [[output]] = executable.execute_sharded([operand]).disassemble_into_single_device_arrays()
        return self.numpy.asarray(output).view("uint8")


@contextlib.contextmanager
def starting_patient_threads() -> Iterator[None]:
    """Have the threads that this one starts meanwhile preempt no other as they wake. It does nothing unless Linux's default policy is in force."""
    with contextlib.ExitStack() as afterwards:
        with contextlib.suppress(OSError):
            if sys.platform == "linux" and os.sched_getscheduler(0) == os.SCHED_OTHER:
                os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
                afterwards.callback(os.sched_setscheduler, 0, os.SCHED_OTHER, os.sched_param(0))
        yield


def address_of(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
