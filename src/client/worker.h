// A resident program that answers one JSON line for each that it reads.
#pragma once

#include "client/transport.h"

struct transport worker_create(struct patience patience);
