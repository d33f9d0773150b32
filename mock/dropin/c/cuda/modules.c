/* Modules and their kernels: see client/modules.h. A library is its own module, and a CUkernel its own CUfunction. */
#include "../client/modules.h"
#include "checked.h"

CUresult cuModuleLoad(CUmodule *module, const char *path) {
    return IN_CONTEXT(true, acmock_module_load_file((void **)module, path, __func__, CALLER));
}

CUresult cuModuleLoadData(CUmodule *module, const void *code) {
    return IN_CONTEXT(true, acmock_module_load((void **)module, code, __func__, CALLER));
}

CUresult cuModuleLoadDataEx(CUmodule *module, const void *code, unsigned count UNUSED, CUjit_option *options UNUSED, void **values UNUSED) {
    return IN_CONTEXT(true, acmock_module_load((void **)module, code, __func__, CALLER));
}

CUresult cuModuleLoadFatBinary(CUmodule *module, const void *code) {
    return IN_CONTEXT(true, acmock_module_load((void **)module, code, __func__, CALLER));
}

CUresult cuModuleGetFunction(CUfunction *kernel, CUmodule module, const char *name) {
    return CHECKED(true, acmock_module_kernel((void **)kernel, module, name, CALLER));
}

CUresult cuModuleUnload(CUmodule module) { return CHECKED(true, acmock_module_unload(module, CALLER)); }

CUresult cuLibraryLoadData(CUlibrary *library, const void *code, CUjit_option *jit UNUSED, void **jit_values UNUSED, unsigned jit_count UNUSED,
                           CUlibraryOption *options UNUSED, void **values UNUSED, unsigned count UNUSED) {
    return CHECKED(true, acmock_module_load((void **)library, code, __func__, CALLER));
}

CUresult cuLibraryLoadFromFile(CUlibrary *library, const char *path, CUjit_option *jit UNUSED, void **jit_values UNUSED,
                               unsigned jit_count UNUSED, CUlibraryOption *options UNUSED, void **values UNUSED, unsigned count UNUSED) {
    return CHECKED(true, acmock_module_load_file((void **)library, path, __func__, CALLER));
}

CUresult cuLibraryGetKernel(CUkernel *kernel, CUlibrary library, const char *name) {
    return CHECKED(true, acmock_module_kernel((void **)kernel, library, name, CALLER));
}

CUresult cuLibraryUnload(CUlibrary library) { return CHECKED(true, acmock_module_unload(library, CALLER)); }

static enum status give_same(void *handle, const void *same) {
    memcpy(handle, &same, sizeof same);
    return same != NULL ? STATUS_OK : STATUS_BAD_HANDLE;
}

CUresult cuLibraryGetModule(CUmodule *module, CUlibrary library) { return IN_CONTEXT(module != NULL, give_same(module, library)); }

CUresult cuKernelGetFunction(CUfunction *function, CUkernel kernel) { return IN_CONTEXT(function != NULL, give_same(function, kernel)); }

CUresult cuKernelGetLibrary(CUlibrary *library, CUkernel kernel) { return CHECKED(true, acmock_module_of((void **)library, kernel, CALLER)); }

CUresult cuFuncGetModule(CUmodule *module, CUfunction kernel) { return CHECKED(true, acmock_module_of((void **)module, kernel, CALLER)); }

CUresult cuFuncGetName(const char **name, CUfunction kernel) {
    return CHECKED(name != NULL && kernel != NULL, acmock_kernel_name(kernel, name, __func__, CALLER));
}

CUresult cuKernelGetName(const char **name, CUkernel kernel) {
    return CHECKED(name != NULL && kernel != NULL, acmock_kernel_name(kernel, name, __func__, CALLER));
}

CUresult cuFuncGetAttribute(int *value, CUfunction_attribute attribute, CUfunction kernel) {
    return CHECKED(value != NULL && kernel != NULL, acmock_kernel_attribute(kernel, (int)attribute, value, __func__, CALLER));
}

CUresult cuKernelGetAttribute(int *value, CUfunction_attribute attribute, CUkernel kernel, CUdevice device) {
    return AFTER(check_device(device, value != NULL && kernel != NULL), acmock_kernel_attribute(kernel, (int)attribute, value, __func__, CALLER));
}

CUresult cuFuncSetAttribute(CUfunction kernel, CUfunction_attribute attribute, int value) {
    return CHECKED(kernel != NULL, acmock_kernel_set_attribute(kernel, (int)attribute, value, __func__, CALLER));
}

CUresult cuKernelSetAttribute(CUfunction_attribute attribute, int value, CUkernel kernel, CUdevice device) {
    return AFTER(check_device(device, kernel != NULL), acmock_kernel_set_attribute(kernel, (int)attribute, value, __func__, CALLER));
}

/* The cache's size is a preference, which a GPU may ignore. */
CUresult cuFuncSetCacheConfig(CUfunction kernel, CUfunc_cache cache) {
    return CHECKED(kernel != NULL && cache <= CU_FUNC_CACHE_PREFER_EQUAL, acmock_need_kernels(__func__, CALLER));
}

CUresult cuKernelSetCacheConfig(CUkernel kernel, CUfunc_cache cache, CUdevice device) {
    return AFTER(check_device(device, kernel != NULL && cache <= CU_FUNC_CACHE_PREFER_EQUAL), acmock_need_kernels(__func__, CALLER));
}
