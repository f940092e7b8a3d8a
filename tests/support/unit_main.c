#include "support/unit.h"

int main(void) {
    return run_agreement_tests() + run_stream_tests() + run_trend_tests() + run_text_tests() +
               run_line_filter_tests() + run_curve_tests() + run_split_tests() +
               run_powermetrics_tests() + run_choice_tests() + run_compare_tests() +
               run_gguf_tests() + run_sensor_format_tests() + run_pdh_tests() +
               run_ollama_host_tests() + run_windows_names_tests() + run_watch_tests() +
               run_sampler_tests() + run_tap_tests() + run_search_tests() + run_knobs_tests() >
           0;
}
