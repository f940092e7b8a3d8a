#include "sources/list.h"

#define EACH_SOURCE(X)                                                                             \
    X(source_machine_macos)                                                                        \
    X(source_ioreport_cpu)                                                                         \
    X(source_powermetrics)                                                                         \
    X(source_ioreport_gpu)                                                                         \
    X(source_smc)                                                                                  \
    X(source_system)                                                                               \
    X(source_meter)                                                                                \
    X(source_plug)                                                                                 \
    X(source_process)                                                                              \
    X(source_model)

LIST_SOURCES(EACH_SOURCE);
