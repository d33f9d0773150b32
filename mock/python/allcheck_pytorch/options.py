"""ProcessGroupNCCL.Options. The mock keeps what it is told of NCCL's config, and acts on none of it."""

from __future__ import annotations

import copy
import datetime
from typing import Any

from torch._C import _distributed_c10d as c10d

DEFAULT_TIMEOUT = datetime.timedelta(minutes=10)

# NCCL_CONFIG_UNDEF_INT.
_UNDEFINED = -(2**31)
# Those of c10d's own class, of which a release may lack some.
_BASE_FIELDS = ("_timeout", "global_ranks_in_group", "group_name", "group_desc", "enable_reconfigure", "use_pg_for_symm_mem_rendezvous")


class NCCLConfig:
    blocking = cga_cluster_size = min_ctas = max_ctas = split_share = traffic_class = _UNDEFINED
    collnet_enable = cta_policy = nvls_ctas = max_p2p_peers = _UNDEFINED
    net_name = comm_name = None


class Options(c10d.Backend.Options):
    def __init__(self, is_high_priority_stream: bool = False) -> None:
        super().__init__("nccl", DEFAULT_TIMEOUT)
        self.is_high_priority_stream = is_high_priority_stream
        self.config = NCCLConfig()
        self.split_from: Any = None
        self.split_color = 0
        self.lazy_init = False

    def __copy__(self) -> Options:
        other = Options()
        for name, value in vars(self).items():
            setattr(other, name, value)
        other.config = copy.copy(self.config)
        for name in _BASE_FIELDS:
            if hasattr(self, name):
                setattr(other, name, getattr(self, name))
        return other

    def __deepcopy__(self, memo: object) -> Options:
        return self.__copy__()
