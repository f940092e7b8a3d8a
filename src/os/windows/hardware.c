#include "os/windows/hardware.h"

#include <stdlib.h>

#include "os/windows/native.h"

#include <devguid.h>
#include <powrprof.h>
#include <setupapi.h>

char *os_board_name(void) {
    static const wchar_t *const parts[] = {L"SystemManufacturer", L"SystemProductName",
                                           L"BaseBoardProduct"};
    struct text name = {0};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        char *part = native_setting(L"HARDWARE\\DESCRIPTION\\System\\BIOS", parts[i]);
        if (part && *part)
            text_add_item(&name, " ", part);
        free(part);
    }
    return name.data;
}

char *os_power_plan(void) {
    GUID *plan = NULL;
    wchar_t name[256] = L"";
    if (PowerGetActiveScheme(NULL, &plan) == ERROR_SUCCESS)
        PowerReadFriendlyName(NULL, plan, NULL, NULL, (UCHAR *)name, &(DWORD){sizeof name - 2});
    LocalFree(plan);
    return native_utf8(name);
}

const char *os_power_source(void) {
    SYSTEM_POWER_STATUS power;
    if (!GetSystemPowerStatus(&power) || power.ACLineStatus == AC_LINE_UNKNOWN)
        return NULL;
    return power.ACLineStatus == AC_LINE_OFFLINE ? "battery" : "mains";
}

static char *property_of(HDEVINFO devices, SP_DEVINFO_DATA *device, DWORD property) {
    wchar_t text[2048] = L"";
    SetupDiGetDeviceRegistryPropertyW(devices, device, property, NULL, (BYTE *)text,
                                      sizeof text - 2, NULL);
    return native_utf8(text);
}

static double memory_bytes_of(HDEVINFO devices, SP_DEVINFO_DATA *device) {
    uint64_t bytes = 0;
    HKEY key = SetupDiOpenDevRegKey(devices, device, DICS_FLAG_GLOBAL, 0, DIREG_DRV, KEY_READ);
    if (key == INVALID_HANDLE_VALUE) // NOLINT(performance-no-int-to-ptr)
        return 0;
    RegGetValueW(key, NULL, L"HardwareInformation.qwMemorySize", RRF_RT_QWORD, NULL, &bytes,
                 &(DWORD){sizeof bytes});
    RegCloseKey(key);
    return (double)bytes;
}

void os_list_gpus(os_gpu_visitor *visit, void *context) {
    HDEVINFO devices = SetupDiGetClassDevsW(&GUID_DEVCLASS_DISPLAY, NULL, NULL, DIGCF_PRESENT);
    SP_DEVINFO_DATA device = {.cbSize = sizeof device};
    for (DWORD i = 0; SetupDiEnumDeviceInfo(devices, i, &device); i++) {
        char *name = property_of(devices, &device, SPDRP_DEVICEDESC),
             *id = property_of(devices, &device, SPDRP_HARDWAREID);
        visit(context, name, id, memory_bytes_of(devices, &device));
        free(id);
        free(name);
    }
    SetupDiDestroyDeviceInfoList(devices);
}
