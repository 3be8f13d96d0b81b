// bcryptprimitives.dll for wine 8, which lacks two things that Go's runtime and
// standard library need. Every Go program loads this library as it starts, so the
// kalka.exe under test is the one that Windows would run.

#include <windows.h>
#include <winternl.h>
#include <ntsecapi.h>
#include <string.h>

// ProcessPrng is Go's source of random bytes.
__declspec(dllexport) BOOL WINAPI ProcessPrng(PBYTE data, SIZE_T size) { return RtlGenRandom(data, size); }

typedef NTSTATUS(WINAPI *SetInformation)(HANDLE, IO_STATUS_BLOCK *, void *, ULONG, ULONG);
static SetInformation wineSetInformation;

// Wine calls a POSIX delete "not implemented". Go deletes in the older way only
// after "not supported", which is what Windows says on such a file system.
static NTSTATUS WINAPI setInformation(HANDLE file, IO_STATUS_BLOCK *io, void *info, ULONG size, ULONG class) {
	const NTSTATUS notImplemented = 0xC0000002, notSupported = 0xC00000BB;
	NTSTATUS status = wineSetInformation(file, io, info, size, class);
	return status == notImplemented ? notSupported : status;
}

static FARPROC WINAPI getProcAddress(HMODULE module, LPCSTR name) {
	if (!IS_INTRESOURCE(name) && strcmp(name, "NtSetInformationFile") == 0) {
		return (FARPROC)setInformation;
	}
	return GetProcAddress(module, name);
}

// DllMain has the program look functions up through getProcAddress.
BOOL WINAPI DllMain(HINSTANCE self, DWORD reason, void *reserved) {
	if (reason != DLL_PROCESS_ATTACH) {
		return TRUE;
	}
	wineSetInformation = (SetInformation)GetProcAddress(GetModuleHandleA("ntdll.dll"), "NtSetInformationFile");
	BYTE *program = (BYTE *)GetModuleHandleA(NULL);
	IMAGE_NT_HEADERS *headers = (IMAGE_NT_HEADERS *)(program + ((IMAGE_DOS_HEADER *)program)->e_lfanew);
	DWORD imports = headers->OptionalHeader.DataDirectory[IMAGE_DIRECTORY_ENTRY_IMPORT].VirtualAddress;
	for (IMAGE_IMPORT_DESCRIPTOR *library = (void *)(program + imports); imports && library->Name; library++) {
		for (void **slot = (void **)(program + library->FirstThunk); *slot; slot++) {
			DWORD before;
			if (*slot == (void *)GetProcAddress && VirtualProtect(slot, sizeof *slot, PAGE_READWRITE, &before)) {
				*slot = (void *)getProcAddress;
			}
		}
	}
	return TRUE;
}
