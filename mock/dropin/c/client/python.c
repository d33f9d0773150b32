#define _GNU_SOURCE
#include "python.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

/* The innermost frame is usually in a wrapper that every call goes through. */
#define MAX_DEPTH 3

/* The interpreter's own, where the process has one. */
static void *(*PyGILState_GetThisThreadState)(void);
static int (*PyGILState_Ensure)(void);
static void (*PyGILState_Release)(int state);
static void *(*PyEval_GetFrame)(void);
static int (*PyFrame_GetLineNumber)(void *frame);
static void *(*PyObject_GetAttrString)(void *object, const char *attribute);
static const char *(*PyUnicode_AsUTF8AndSize)(void *text, void *size);
static void (*Py_IncRef)(void *object);
static void (*Py_DecRef)(void *object);
static void (*PyErr_Clear)(void);
static void *Py_None;

static bool lacks_a_symbol;

static void *find(const char *name) {
    void *symbol = dlsym(RTLD_DEFAULT, name);
    if (symbol == NULL) lacks_a_symbol = true;
    return symbol;
}

static void find_symbols(void) {
    PyGILState_GetThisThreadState = find("PyGILState_GetThisThreadState");
    PyGILState_Ensure = find("PyGILState_Ensure");
    PyGILState_Release = find("PyGILState_Release");
    PyEval_GetFrame = find("PyEval_GetFrame");
    PyFrame_GetLineNumber = find("PyFrame_GetLineNumber");
    PyObject_GetAttrString = find("PyObject_GetAttrString");
    PyUnicode_AsUTF8AndSize = find("PyUnicode_AsUTF8AndSize");
    Py_IncRef = find("Py_IncRef");
    Py_DecRef = find("Py_DecRef");
    PyErr_Clear = find("PyErr_Clear");
    Py_None = find("_Py_NoneStruct");
}

/* Trades a reference to the object for one to its attribute. Either may be NULL. */
static void *follow(void *object, const char *attribute) {
    void *value = object != NULL ? PyObject_GetAttrString(object, attribute) : NULL;
    if (value == NULL) PyErr_Clear();
    Py_DecRef(object);
    return value;
}

static const char *base_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash != NULL ? slash + 1 : path;
}

/* Returns whether it has appended the frame. Those of the interpreter's own, such as "<frozen runpy>", are left out. */
static bool append_frame(char *text, size_t size, const char *lead, void *frame) {
    Py_IncRef(frame);
    void *file = follow(follow(frame, "f_code"), "co_filename");
    const char *path = file != NULL ? PyUnicode_AsUTF8AndSize(file, NULL) : NULL;
    if (path == NULL) PyErr_Clear();
    bool is_shown = path != NULL && strncmp(path, "<frozen", strlen("<frozen")) != 0;
    if (is_shown) {
        size_t used = strlen(text);
        snprintf(text + used, size - used, "%s%s:%d", lead, base_name(path), PyFrame_GetLineNumber(frame));
    }
    Py_DecRef(file);
    return is_shown;
}

bool python_site(char *text, size_t size) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    static const char *const leads[MAX_DEPTH] = {"", " (from ", ", "};
    pthread_once(&once, find_symbols);
    if (lacks_a_symbol || PyGILState_GetThisThreadState() == NULL) return false;

    int state = PyGILState_Ensure();
    void *frame = PyEval_GetFrame();
    Py_IncRef(frame);
    text[0] = 0;
    int shown = 0;
    while (frame != NULL && frame != Py_None && shown < MAX_DEPTH) {
        if (append_frame(text, size - strlen(")"), leads[shown], frame)) shown++;
        frame = follow(frame, "f_back");
    }
    Py_DecRef(frame);
    PyGILState_Release(state);
    if (shown > 1) strcat(text, ")");
    return shown > 0;
}
