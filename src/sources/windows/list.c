#include "sources/list.h"

#define EACH_SOURCE(X)                                                                             \
    X(source_pdh)                                                                                  \
    X(source_nvml)                                                                                 \
    X(source_machine_windows)                                                                      \
    X(source_system)                                                                               \
    X(source_meter)                                                                                \
    X(source_plug)                                                                                 \
    X(source_process)                                                                              \
    X(source_model)

LIST_SOURCES(EACH_SOURCE);
