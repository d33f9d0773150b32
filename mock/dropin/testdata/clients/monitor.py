"""Prints what a monitor or a scheduler asks of nvidia-ml-py, after it has matched the answers with those of CUDA."""

import os

import pynvml as nvml
from cuda.core import Device

nvml.nvmlInit()
handles = [nvml.nvmlDeviceGetHandleByIndex(index) for index in range(nvml.nvmlDeviceGetCount())]
for index, handle in enumerate(handles):
    device = Device(index)
    assert nvml.nvmlDeviceGetName(handle) == device.name
    assert nvml.nvmlDeviceGetUUID(handle) == "GPU-" + device.uuid
    assert nvml.nvmlDeviceGetCudaComputeCapability(handle) == tuple(device.compute_capability)
    assert nvml.nvmlDeviceGetIndex(nvml.nvmlDeviceGetHandleByPciBusId(device.pci_bus_id)) == index
    assert nvml.nvmlDeviceGetPciInfo(handle).bus == device.properties.pci_bus_id
    assert 0 < nvml.nvmlDeviceGetPowerUsage(handle) <= nvml.nvmlDeviceGetEnforcedPowerLimit(handle)
    assert 0 < nvml.nvmlDeviceGetTemperature(handle, nvml.NVML_TEMPERATURE_GPU) < 100
    assert 0 <= nvml.nvmlDeviceGetUtilizationRates(handle).gpu <= 100
    assert any(nvml.nvmlDeviceGetCpuAffinity(handle, 16))
print(len(handles), "GPUs")

status = nvml.nvmlDeviceGetP2PStatus(handles[0], handles[1], nvml.NVML_P2P_CAPS_INDEX_NVLINK)
print("NVLink:", status == nvml.NVML_P2P_STATUS_OK)

device = Device(1)
device.set_current()
used_before = nvml.nvmlDeviceGetMemoryInfo(handles[1]).used
with device.allocate(1 << 25, stream=device.default_stream):
    print("more MiB used:", (nvml.nvmlDeviceGetMemoryInfo(handles[1]).used - used_before) >> 20)
    users = [[process.pid for process in nvml.nvmlDeviceGetComputeRunningProcesses(handle)] for handle in handles]
    print("used by this process:", [index for index, pids in enumerate(users) if os.getpid() in pids])
nvml.nvmlShutdown()
