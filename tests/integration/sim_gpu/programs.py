"""Small CUDA programs, written with ctypes. `programs.py NAME [ARGUMENT...]` prints one's result as JSON.

The driver reads its switches once, so each program gets a process of its own.
"""

import json
import sys
import threading
import uuid
from ctypes import (
    CDLL,
    addressof,
    byref,
    c_float,
    c_int,
    c_long,
    c_size_t,
    c_uint64,
    c_void_p,
    create_string_buffer,
)
from pathlib import Path

MIB = 1 << 20
ONE, ZERO = byref(c_float(1)), byref(c_float(0))
LEFT, RIGHT, BIAS = [1 + 2**-12, 2], [3, 4], [5]  # TF32 cannot hold the first number.

cuda = CDLL("libcuda.so.1")


def floats(values):
    return (c_float * len(values))(*values)


def ints(*values):
    return (c_int * len(values))(*values)


def create(function, *arguments):
    """Call a function whose first parameter receives a handle, and return the handle."""
    handle = c_void_p()
    assert function(byref(handle), *arguments) == 0
    return handle


def use_device(device=0):
    """Make the device's context current, and return the driver's status."""
    context = c_void_p()
    assert cuda.cuInit(0) == 0
    return cuda.cuDevicePrimaryCtxRetain(byref(context), device) or cuda.cuCtxSetCurrent(context)


def text_from(function, *before, after=()):
    text = create_string_buffer(100)
    assert function(*before, text, len(text), *after) == 0
    return text.value.decode()


def cuda_cards():
    """Describe the visible cards, or return the error of cuInit."""
    if status := cuda.cuInit(0):
        return status
    count = c_int()
    cuda.cuDeviceGetCount(byref(count))
    cards = []
    for device in range(count.value):
        major, minor, memory, identifier = c_int(), c_int(), c_size_t(), create_string_buffer(16)
        cuda.cuDeviceComputeCapability(byref(major), byref(minor), device)
        cuda.cuDeviceTotalMem_v2(byref(memory), device)
        cuda.cuDeviceGetUuid(identifier, device)
        card = {
            "name": text_from(cuda.cuDeviceGetName, after=[device]),
            "compute_cap": f"{major.value}.{minor.value}",
            "memory.total": str(memory.value // MIB),
            "uuid": f"GPU-{uuid.UUID(bytes=identifier.raw)}",
            "pci.bus_id": "0000" + text_from(cuda.cuDeviceGetPCIBusId, after=[device]),
        }
        cards.append(card)
    return cards


def nvml_cards():
    nvml = CDLL("libnvidia-ml.so.1")
    assert nvml.nvmlInit_v2() == 0
    count = c_int()
    nvml.nvmlDeviceGetCount_v2(byref(count))
    cards = []
    for index in range(count.value):
        handle, major, minor = c_void_p(), c_int(), c_int()
        memory, pci = (c_uint64 * 3)(), create_string_buffer(68)
        nvml.nvmlDeviceGetHandleByIndex_v2(index, byref(handle))
        nvml.nvmlDeviceGetCudaComputeCapability(handle, byref(major), byref(minor))
        nvml.nvmlDeviceGetMemoryInfo(handle, memory)
        nvml.nvmlDeviceGetPciInfo_v3(handle, pci)
        card = {
            "name": text_from(nvml.nvmlDeviceGetName, handle),
            "compute_cap": f"{major.value}.{minor.value}",
            "memory.total": str(memory[0] // MIB),
            "memory.used": str(memory[2] // MIB),
            "uuid": text_from(nvml.nvmlDeviceGetUUID, handle),
            "pci.bus_id": pci.raw[36:].rstrip(b"\0").decode(),
        }
        cards.append(card)
    return cards


def free_mib(device):
    """Return the status of making a context, and the memory that is then free."""
    if status := use_device(int(device)):
        return status, None
    free, total = c_size_t(), c_size_t()
    assert cuda.cuMemGetInfo_v2(byref(free), byref(total)) == 0
    return 0, free.value // MIB


def allocate_and_start_cudnn(mib):
    """Return the status of the allocation, and that of cudnnCreate."""
    use_device()
    allocation = cuda.cuMemAlloc_v2(byref(c_void_p()), c_size_t(int(mib) * MIB))
    return allocation, cuda.cudnnCreate(byref(c_void_p()))


def load_module(path):
    use_device()
    return cuda.cuModuleLoadData(byref(c_void_p()), Path(path).read_bytes())


def run_kernel(path, name, threads):
    """Launch one block on an array that holds 0, 1, 2 and so on, and return the array."""
    use_device()
    module = create(cuda.cuModuleLoadData, Path(path).read_bytes())
    function = create(cuda.cuModuleGetFunction, module, name.encode())
    array = floats(range(int(threads)))
    address = c_void_p(addressof(array))
    parameters = (c_void_p * 1)(addressof(address))
    assert cuda.cuLaunchKernel(function, 1, 1, 1, len(array), 1, 1, 0, None, parameters, None) == 0
    return list(array)


def gemm(transposed):
    blas, result = create(cuda.cublasCreate_v2), floats([0])
    cuda.cublasSetMathMode(blas, 3)  # This allows TF32.
    a, b = (floats(LEFT), 2 if transposed else 1), (floats(RIGHT), 2)
    assert cuda.cublasSgemm_v2(blas, transposed, 0, 1, 1, 2, ONE, *a, *b, ZERO, result, 1) == 0
    return result[0]


def fused_gemm():
    def layout(rows, columns):
        return create(cuda.cublasLtMatrixLayoutCreate, 0, c_long(rows), c_long(columns), c_long(rows))

    product, bias, result = create(cuda.cublasLtMatmulDescCreate, 68, 0), floats(BIAS), floats([0])
    epilogue_attribute, bias_attribute, bias_and_relu = 7, 8, 6
    for attribute, value in ((epilogue_attribute, bias_and_relu), (bias_attribute, addressof(bias))):
        cuda.cublasLtMatmulDescSetAttribute(product, attribute, byref(c_long(value)), c_size_t(8))
    a, b, c = (floats(LEFT), layout(1, 2)), (floats(RIGHT), layout(2, 1)), (result, layout(1, 1))
    assert cuda.cublasLtMatmul(None, product, ONE, *a, *b, ZERO, *c, *c) == 0
    return result[0]


def tensor(values):
    """Return the descriptor and the data of one image that has one row."""
    descriptor = create(cuda.cudnnCreateTensorDescriptor)
    cuda.cudnnSetTensor4dDescriptor(descriptor, 0, 0, 1, 1, 1, len(values))
    return descriptor, floats(values)


def convolutions():
    geometry = create(cuda.cudnnCreateConvolutionDescriptor)
    cuda.cudnnSetConvolutionNdDescriptor(geometry, 2, ints(0, 0), ints(1, 1), ints(1, 1), 1)
    relu = create(cuda.cudnnCreateActivationDescriptor)
    cuda.cudnnSetActivationDescriptor(relu, 1)
    x, w, dy = tensor(LEFT), tensor(RIGHT), tensor([10])
    y, fused, dx, dw = tensor([0]), tensor([0]), tensor([0, 0]), tensor([0, 0])
    how = (geometry, 0, None, 0, ZERO)
    cuda.cudnnConvolutionForward(None, ONE, *x, *w, *how, *y)
    cuda.cudnnConvolutionBiasActivationForward(None, ONE, *x, *w, *how, *fused, *tensor(BIAS), relu, *fused)
    cuda.cudnnConvolutionBackwardData(None, ONE, *w, *dy, *how, *dx)
    cuda.cudnnConvolutionBackwardFilter(None, ONE, *x, *dy, *how, *dw)
    return [data[-1] for _, data in (y, fused, dx, dw)]


def poolings():
    window = create(cuda.cudnnCreatePoolingDescriptor)
    cuda.cudnnSetPoolingNdDescriptor(window, 0, 0, 2, ints(1, 2), ints(0, 0), ints(1, 2))
    x, y, dx = tensor(LEFT), tensor([0]), tensor([0, 0])
    cuda.cudnnPoolingForward(None, window, ONE, *x, ZERO, *y)
    cuda.cudnnPoolingBackward(None, window, ONE, *y, *tensor([10]), *x, ZERO, *dx)
    return [data[-1] for _, data in (y, dx)]


def library_calls():
    """Make each kind of call once, and return the last number of each result."""
    use_device()
    return [gemm(transposed=0), gemm(transposed=1), fused_gemm(), *convolutions(), *poolings()]


def all_reduce():
    """Add a number from each of two cards, and return what each card then holds."""
    communicators = (c_void_p * 2)()
    cuda.ncclCommInitAll(communicators, 2, None)
    arrays = [floats([1]), floats([2])]

    def take_part(device):
        use_device(device)
        array, float_type, addition = arrays[device], 7, 0
        cuda.ncclAllReduce(array, array, c_size_t(1), float_type, addition, c_void_p(communicators[device]))

    threads = [threading.Thread(target=take_part, args=[device]) for device in (0, 1)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    return [array[0] for array in arrays]


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
