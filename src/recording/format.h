// The names in a recording's folder. docs/reference/recording.md describes the files.
#pragma once

// Rises only with a change that an earlier reader would misread.
enum { RECORDING_FORMAT = 1 };

// See docs/reference/limits.md.
enum { MOST_CHANNELS = 10000, MOST_PHASES = 10000, MOST_MARKS = 1000000, MOST_MARK_MIB = 128 };
enum { MOST_UNMATCHED_MIB = 128 };

#define FILE_RUN "run.json"
#define FILE_RUN_AT_START "raw/run-at-start.json"
#define FILE_EVENTS "events.jsonl"
#define FILE_SUMMARY "summary.json"
#define FILE_PAGE "report.html"
#define FILE_CARD_SVG "card.svg"
#define FILE_CARD_PNG "card.png"
#define FILE_CARD_MARKDOWN "card.md"
#define FILE_SAMPLES_FORMAT "samples/%s.csv"
