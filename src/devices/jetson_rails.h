// What a Jetson's rails cover, told from their names. For its live sensors and for tegrastats logs.
#pragma once

#include "recording/channel.h"

// Sets what each of these channels' rails is, and what contains it.
void jetson_describe_rails(struct channels *channels);
