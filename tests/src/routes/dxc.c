// Serves compilations by dxcompiler.dll until standard input closes; see dxc.rs for the other end.
//
// A request is the number of arguments, then each of them and the source as blobs. The answer is
// DXC's status, then a blob: the compiled shader if the status is 0, and else the messages.

#include <fcntl.h>
#include <io.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <windows.h>

// As much of the interfaces in dxcapi.h as is called here. Each begins with IUnknown's methods.
#define INTERFACE_OF(Name, ...)                                                                    \
    typedef struct Name Name;                                                                      \
    struct Name {                                                                                  \
        const struct {                                                                             \
            void *query_interface, *add_ref;                                                       \
            ULONG (*release)(Name *);                                                              \
            __VA_ARGS__                                                                            \
        } *methods;                                                                                \
    }

typedef struct {
    const void *bytes;
    SIZE_T size;
    UINT code_page;
} DxcBuffer;

INTERFACE_OF(DxcBlob, void *(*bytes)(DxcBlob *); SIZE_T (*size)(DxcBlob *););
INTERFACE_OF(DxcResult, HRESULT (*status)(DxcResult *, HRESULT *);
             HRESULT (*object)(DxcResult *, DxcBlob **);
             HRESULT (*errors)(DxcResult *, DxcBlob **););
INTERFACE_OF(DxcCompiler3, HRESULT (*compile)(DxcCompiler3 *, const DxcBuffer *, wchar_t **, UINT32,
                                              void *includer, const GUID *, DxcResult **););
typedef HRESULT CreateInstance(const GUID *class, const GUID *wanted, DxcCompiler3 **);

static const GUID COMPILER_CLASS = {
    0x73e22d93, 0xe6ce, 0x47f3, {0xb5, 0xbf, 0xf0, 0x66, 0x4f, 0x39, 0xc1, 0xb0}};
static const GUID COMPILER3_INTERFACE = {
    0x228b4687, 0x5a6a, 0x4730, {0x90, 0x0c, 0x97, 0x02, 0xb2, 0x20, 0x3f, 0x54}};
static const GUID RESULT_INTERFACE = {
    0x58346cda, 0xdde7, 0x4497, {0x94, 0x61, 0x6f, 0x87, 0xaf, 0x5e, 0x06, 0x59}};

enum { MAX_ARGUMENTS = 32, MOST_SECONDS = 120 };

static void require(int holds, const char *otherwise) {
    if (!holds) {
        fprintf(stderr, "%s\n", otherwise);
        exit(1);
    }
}

// The bytes are followed by a wide zero, so that an argument is a string.
static void *read_blob(uint32_t *size) {
    require(fread(size, sizeof *size, 1, stdin) == 1, "the request is cut short");
    void *bytes = calloc((size_t)*size + sizeof(wchar_t), 1);
    require(bytes && fread(bytes, 1, *size, stdin) == *size, "the request is cut short");
    return bytes;
}

static void answer(DxcResult *result) {
    HRESULT status;
    DxcBlob *blob = NULL;
    result->methods->status(result, &status);
    (status == S_OK ? result->methods->object : result->methods->errors)(result, &blob);
    uint32_t head[2] = {status, blob ? blob->methods->size(blob) : 0};
    fwrite(head, sizeof head, 1, stdout);
    if (blob) {
        fwrite(blob->methods->bytes(blob), 1, head[1], stdout);
        blob->methods->release(blob);
    }
    fflush(stdout);
}

// Wine would otherwise start its debugger and wait for it.
static LONG end_at_once(EXCEPTION_POINTERS *crash) {
    fprintf(stderr, "exception %#lx\n", crash->ExceptionRecord->ExceptionCode);
    TerminateProcess(GetCurrentProcess(), 2);
    return EXCEPTION_EXECUTE_HANDLER;
}

static HANDLE started, ended;

// DXC never ends on some shaders.
static DWORD watch_the_time(void *unused) {
    do WaitForSingleObject(started, INFINITE);
    while (WaitForSingleObject(ended, MOST_SECONDS * 1000) == WAIT_OBJECT_0);
    fprintf(stderr, "no answer in %d seconds\n", MOST_SECONDS);
    return TerminateProcess(GetCurrentProcess(), 2);
}

int main(void) {
    started = CreateSemaphore(NULL, 0, MAXLONG, NULL);
    ended = CreateSemaphore(NULL, 0, MAXLONG, NULL);
    require(CreateThread(NULL, 0, watch_the_time, NULL, 0, NULL) != NULL, "no thread starts");
    _setmode(_fileno(stdin), _O_BINARY);
    _setmode(_fileno(stdout), _O_BINARY);
    SetUnhandledExceptionFilter(end_at_once);
    // Without dxil.dll, DXC would skip its validator and only warn.
    HMODULE validator = LoadLibraryA("dxil.dll"), library = LoadLibraryA("dxcompiler.dll");
    require(validator && library, "dxcompiler.dll or dxil.dll cannot be loaded");
    CreateInstance *create = (CreateInstance *)(void *)GetProcAddress(library, "DxcCreateInstance");
    DxcCompiler3 *compiler;
    require(create(&COMPILER_CLASS, &COMPILER3_INTERFACE, &compiler) == S_OK, "DXC does not start");

    for (uint32_t count, size; fread(&count, sizeof count, 1, stdin) == 1;) {
        wchar_t *arguments[MAX_ARGUMENTS];
        require(count <= MAX_ARGUMENTS, "too many arguments");
        for (uint32_t i = 0; i < count; i++) arguments[i] = read_blob(&size);
        void *text = read_blob(&size);
        DxcBuffer source = {text, size, CP_UTF8};
        DxcResult *result = NULL;
        ReleaseSemaphore(started, 1, NULL);
        compiler->methods->compile(compiler, &source, arguments, count, NULL, &RESULT_INTERFACE,
                                   &result);
        ReleaseSemaphore(ended, 1, NULL);
        require(result != NULL, "DXC gives no result");
        answer(result);
        result->methods->release(result);
        for (uint32_t i = 0; i < count; i++) free(arguments[i]);
        free(text);
    }
    return 0;
}
