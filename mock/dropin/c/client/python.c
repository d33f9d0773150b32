#define _GNU_SOURCE
#include "python.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "symbols.h"

/* The innermost frame is usually in a wrapper that every call goes through. */
#define MAX_SHOWN 3
/* How far out the program's own frames are looked for. */
#define MAX_DEPTH 16
#define MAX_PLACE 160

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
static void (*PyErr_Fetch)(void **type, void **value, void **traceback);
static void (*PyErr_Restore)(void *type, void *value, void *traceback);
static void *Py_None;

static bool lacks_a_symbol;

static void *find(const char *name) {
    void *symbol = find_symbol(name);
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
    PyErr_Fetch = find("PyErr_Fetch");
    PyErr_Restore = find("PyErr_Restore");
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

/* Whether the file is one of an installed package, of Python's own library, or of the mock's. */
static bool is_library(const char *path) {
    static const char *const marks[] = {"/site-packages/", "/dist-packages/", "/lib/python3.", "/lib64/python3.", "/sitecustomize.py"};
    for (size_t i = 0; i < sizeof marks / sizeof *marks; i++)
        if (strstr(path, marks[i]) != NULL) return true;
    return false;
}

struct place {
    char text[MAX_PLACE];
    bool is_library;
};

/* Returns false for a frame of the interpreter's own, such as "<frozen runpy>". */
static bool read_place(void *frame, struct place *place) {
    Py_IncRef(frame);
    void *file = follow(follow(frame, "f_code"), "co_filename");
    const char *path = file != NULL ? PyUnicode_AsUTF8AndSize(file, NULL) : NULL;
    if (path == NULL) PyErr_Clear();
    bool is_shown = path != NULL && strncmp(path, "<frozen", strlen("<frozen")) != 0;
    if (is_shown) {
        snprintf(place->text, sizeof place->text, "%s:%d", base_name(path), PyFrame_GetLineNumber(frame));
        place->is_library = is_library(path);
    }
    Py_DecRef(file);
    return is_shown;
}

/* Chooses the innermost frame, and then the first run of the program's own: what lies beyond that is a test runner or the like.
 * If the program has no frame within reach, the innermost few must do. Returns how many it has chosen. */
static int choose_places(struct place chosen[MAX_SHOWN]) {
    int count = 0;
    bool has_own = false;
    void *frame = PyEval_GetFrame();
    Py_IncRef(frame);
    for (int depth = 0; frame != NULL && frame != Py_None && depth < MAX_DEPTH; depth++, frame = follow(frame, "f_back")) {
        struct place place;
        if (!read_place(frame, &place)) continue;
        if (has_own && (place.is_library || count == MAX_SHOWN)) break;
        if (!has_own && !place.is_library && count > 1) count = 1;
        has_own = !place.is_library;
        if (count < MAX_SHOWN) chosen[count++] = place;
    }
    Py_DecRef(frame);
    return count;
}

bool python_site(char *text, size_t size) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_symbols);
    if (lacks_a_symbol || PyGILState_GetThisThreadState() == NULL) return false;

    /* A finalizer may make a call while an exception is on its way. */
    int state = PyGILState_Ensure();
    void *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    struct place places[MAX_SHOWN];
    int count = choose_places(places);
    PyErr_Restore(type, value, traceback);
    PyGILState_Release(state);

    if (count == 1) snprintf(text, size, "%s", places[0].text);
    if (count == 2) snprintf(text, size, "%s (from %s)", places[0].text, places[1].text);
    if (count == 3) snprintf(text, size, "%s (from %s, %s)", places[0].text, places[1].text, places[2].text);
    return count > 0;
}
