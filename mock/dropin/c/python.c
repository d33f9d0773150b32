/* The line of a Python program that calls through ctypes or cffi. It uses the interpreter's stable ABI, as a callback would. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "mock.h"

/* The innermost is usually in a wrapper that every call goes through. */
#define FRAMES 3

#define FUNCTIONS(F) \
    F(void *, PyGILState_GetThisThreadState, (void)) F(int, PyGILState_Ensure, (void)) F(void, PyGILState_Release, (int)) \
    F(void *, PyEval_GetFrame, (void)) F(int, PyFrame_GetLineNumber, (void *)) F(void *, PyObject_GetAttrString, (void *, const char *)) \
    F(const char *, PyUnicode_AsUTF8AndSize, (void *, void *)) F(void, Py_IncRef, (void *)) F(void, Py_DecRef, (void *)) \
    F(void, PyErr_Clear, (void))

#define DECLARE(result, name, parameters) static result(*name) parameters;
FUNCTIONS(DECLARE)
static void *none;

static void find_functions(void) {
#define FIND(result, name, parameters) if ((name = (result(*) parameters)dlsym(RTLD_DEFAULT, #name)) == NULL) return;
    FUNCTIONS(FIND)
    none = dlsym(RTLD_DEFAULT, "_Py_NoneStruct");
}

/* Gives up the object for its attribute. Either may be NULL. */
static void *follow(void *object, const char *attribute) {
    void *value = object ? PyObject_GetAttrString(object, attribute) : NULL;
    if (value == NULL) PyErr_Clear();
    Py_DecRef(object);
    return value;
}

/* Frames of the interpreter's own, such as "<frozen runpy>", are left out. */
static bool append_frame(char *text, size_t size, const char *lead, void *frame) {
    Py_IncRef(frame);
    void *file = follow(follow(frame, "f_code"), "co_filename");
    const char *path = file ? PyUnicode_AsUTF8AndSize(file, NULL) : NULL, *slash = path ? strrchr(path, '/') : NULL;
    bool shown = path != NULL && strncmp(path, "<frozen", strlen("<frozen")) != 0;
    if (shown) snprintf(text + strlen(text), size - strlen(text), "%s%s:%d", lead, slash ? slash + 1 : path, PyFrame_GetLineNumber(frame));
    if (path == NULL) PyErr_Clear();
    Py_DecRef(file);
    return shown;
}

bool acmock_python_site(char *text, size_t size) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    static const char *const leads[FRAMES] = {"", " (from ", ", "};
    pthread_once(&once, find_functions);
    if (none == NULL || PyGILState_GetThisThreadState() == NULL) return false;
    int state = PyGILState_Ensure(), shown = 0;
    void *frame = PyEval_GetFrame();
    Py_IncRef(frame);
    for (text[0] = 0; frame != NULL && frame != none && shown < FRAMES; frame = follow(frame, "f_back"))
        shown += append_frame(text, size - 1, leads[shown], frame);
    Py_DecRef(frame);
    PyGILState_Release(state);
    if (shown > 1) strcat(text, ")");
    return shown > 0;
}
