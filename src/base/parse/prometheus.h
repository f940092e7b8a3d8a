// Reads a gauge from a page in Prometheus's text format.
#pragma once

// The sum over all its labels. NaN if the page does not have it.
double gauges_sum(const char *page, const char *name);
