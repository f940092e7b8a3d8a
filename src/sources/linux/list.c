#include "sources/list.h"

#define EACH_SOURCE(X)                                                                             \
    X(source_machine)                                                                              \
    X(source_rapl)                                                                                 \
    X(source_jetson)                                                                               \
    X(source_raspberrypi)                                                                          \
    X(source_nvml)                                                                                 \
    X(source_dgx_spark)                                                                            \
    X(source_amdgpu)                                                                               \
    X(source_intel_gpu)                                                                            \
    X(source_intel_npu)                                                                            \
    X(source_rknpu)                                                                                \
    X(source_ioreport_cpu)                                                                         \
    X(source_powermetrics_if_named)                                                                \
    X(source_ioreport_gpu)                                                                         \
    X(source_smc)                                                                                  \
    X(source_battery)                                                                              \
    X(source_hwmon)                                                                                \
    X(source_thermal)                                                                              \
    X(source_cpufreq)                                                                              \
    X(source_devfreq)                                                                              \
    X(source_system)                                                                               \
    X(source_penguinburner)                                                                        \
    X(source_meter)                                                                                \
    X(source_plug)                                                                                 \
    X(source_process)                                                                              \
    X(source_drm_processes)                                                                        \
    X(source_model)

LIST_SOURCES(EACH_SOURCE);
