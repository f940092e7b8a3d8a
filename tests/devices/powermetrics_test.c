// powermetrics' output in pieces of any size, and the times of its blocks.
#include <stdlib.h>
#include <string.h>

#include "base/units.h"
#include "devices/powermetrics.h"
#include "os/file.h"
#include "sources/block_clock.h"
#include "support/unit.h"

#define CAPTURES "../shared/captures/powermetrics"

static void describe(const struct powermetrics_block *block, struct text *out) {
    text_addf(out, "[%g ms at %.0f:", seconds_of(block->elapsed_ns) * 1e3,
              seconds_of(block->end_unix_ns));
    for (int i = 0; i < POWERMETRICS_QUANTITIES; i++)
        if (!isnan(block->values[i]))
            text_addf(out, " %d=%g", i, block->values[i]);
    text_add(out, "]");
}

// In pieces of 1 to `longest` bytes, or whole for 0. The caller frees the result.
static char *parse(const char *bytes, size_t size, size_t longest, uint64_t *seed) {
    struct powermetrics_parser parser = {0};
    struct powermetrics_block block;
    struct text out = {0};
    for (const char *at = bytes; at < bytes + size;) {
        size_t left = size - (size_t)(at - bytes);
        size_t piece = longest ? 1 + (size_t)random_between(seed, 0, (double)longest) : left;
        const char *end = at + (piece < left ? piece : left);
        while (powermetrics_next(&parser, &at, end, &block))
            describe(&block, &out);
    }
    while (powermetrics_finish(&parser, &block))
        describe(&block, &out);
    return text_take(&out);
}

static void assert_parsed(const char *bytes, size_t size, const char *wanted) {
    uint64_t seed = 7;
    for (size_t longest = 0; longest < 5000; longest = 3 * longest + 1) {
        char *found = parse(bytes, size, longest, &seed);
        assert_string_equal(found, wanted);
        free(found);
    }
}

TEST(text_counts_each_line_once_and_no_summary) {
    const char text[] =
        "Machine model: Mac99,1\nCPU Power: 9 mW\n\n"
        "*** Sampled system activity (Thu Jan  1 02:00:10 1970 +0200) (104.50ms elapsed) ***\n"
        "<a task> 12 3.5\nS-Cluster HW active frequency: 4000 MHz\nCPU 0 frequency: 7 MHz\n"
        "CPU Power: 1500 mW\nGPU Power: 0 mW\nANE Power: 20 mW\nFuture Power: 5 mW\n"
        "Combined Power (CPU + GPU + ANE): 1520 mW\nCurrent pressure level: Heavy\n"
        "GPU HW active frequency: 0 MHz\nGPU HW active residency: .54% (338 MHz: .54%)\n"
        "GPU Power: 408 mW\r\n"
        "*** Sampled system activity (some day) (200.00ms elapsed) ***\r\n"
        "GPU active frequency: 700 MHz\rGPU Power: 3000 mW\rCurrent pressure level: Odd\r"
        "*** Summary system activity (Thu Jan  1 02:00:11 1970 +0200) (304.50ms elapsed) ***\n"
        "CPU Power: 800 mW\n";
    assert_parsed(text, sizeof text - 1,
                  "[104.5 ms at 10: 0=1.5 1=0 2=0.02 7=0.54 8=2 9=4000][200 ms at 0: 1=3 6=700]");
}

TEST(text_that_is_cut_gives_no_wrong_number) {
    const char text[] = "*** Sampled system activity (day) (50ms elapsed) ***\nCPU Power: 1234 mW\n"
                        "*** Sampled system activity (day) (75ms elapsed) ***";
    const char *const sound[] = {"", "[50 ms at 0:]", "[50 ms at 0: 0=1.234]",
                                 "[50 ms at 0: 0=1.234][75 ms at 0:]", NULL};
    for (size_t size = 0; size < sizeof text; size++) {
        char *found = parse(text, size, 0, NULL);
        if (!string_among(found, sound))
            fail_msg("%zu bytes gave %s", size, found);
        free(found);
    }
}

#define DOCUMENT(is_delta, rest)                                                                   \
    "<?xml version=\"1.0\"?>\n<plist version=\"1.0\">\n<dict><key>is_delta</key><" is_delta "/>"   \
    "<key>elapsed_ns</key>\n\t<integer>500000000</integer>" rest "</dict>\n</plist>"

TEST(a_plist_is_read_by_its_structure) {
    // clang-format off
    const char plist[] =
        DOCUMENT("true", "<key>timestamp</key><date>1970-01-01T00:01:00Z</date>"
            "<key>gpu</key><dict><key>gpu_energy</key><integer>999</integer>"
            "<key>freq_hz</key><real>1360.5</real><key>idle_ratio</key><real>0.25</real></dict>"
            "<key>processor</key><dict><key>clusters</key><array><dict>"
            "<key>freq_hz</key><real>1.5e+09</real><key>cpus</key><array><dict>"
            "<key>freq_hz</key><real>1</real></dict></array><key>name</key><string>E</string>"
            "</dict></array><key>cpu_energy</key><integer>1000</integer>"
            "<key>gpu_energy</key><integer>2000</integer></dict>"
            "<key>thermal_pressure</key><string>Moderate</string>") "\n\0"
        DOCUMENT("false", "<key>gpu</key><dict><key>gpu_energy</key><integer>5</integer></dict>")
        "\0"
        DOCUMENT("true", "<key>processor</key><dict><key>package_joules</key><real>4</real></dict>");
    // clang-format on
    assert_parsed(plist, sizeof plist - 1,
                  "[500 ms at 60: 0=2 1=4 6=1360.5 7=75 8=1 9=1500][500 ms at 0: 4=8]");
}

TEST(every_capture_reads_the_same_in_random_pieces) {
    struct strings names = {0};
    if (os_list_folder(CAPTURES, &names) < 0)
        skip();
    for (size_t i = 0; i < names.count; i++) {
        struct text content = {0};
        char *path = string_format(CAPTURES "/%s", names.items[i]);
        assert_int_equal(os_read_file(path, 1 << 24, &content), 0);
        char *whole = parse(content.data, content.length, 0, NULL);
        assert_true(*whole || strstr(path, "summary-only"));
        assert_parsed(content.data, content.length, whole);
        free(whole);
        free(path);
        free(content.data);
    }
    strings_free(&names);
}

TEST(late_arrivals_do_not_move_the_blocks) {
    struct block_clock clock = {0};
    uint64_t seed = 1;
    int64_t end_ns = 50 * SECOND, arrival_ns = 0;
    for (int i = 0; i < 20000; i++) {
        int64_t length_ns = ns_of(random_between(&seed, 0.1, 0.12));
        end_ns += length_ns;
        // The first is slow, and at times the reader is stopped while the pipe fills.
        double late_s = i == 0 ? 0.08 : i % 500 == 499 ? 5 : random_between(&seed, 0, 0.004);
        arrival_ns = max_ns(arrival_ns, end_ns + ns_of(late_s));
        assert_false(block_clock_advance(&clock, length_ns / (10 * US) * (10 * US), arrival_ns));
        assert_near(seconds_of(clock.end_ns - end_ns), 0, i ? 0.005 : 0.081);
    }
}

TEST(a_sleep_is_lost_time) {
    struct block_clock clock = {0};
    int losses = 0;
    int64_t now_ns = SECOND;
    for (int i = 0; i < 20; i++) {
        now_ns += 100 * MS + (i == 10 ? 60 * SECOND : 0);
        losses += block_clock_advance(&clock, 100 * MS, now_ns);
    }
    assert_int_equal(losses, 1);
    assert_int_equal(clock.end_ns, now_ns);
}

int run_powermetrics_tests(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(text_counts_each_line_once_and_no_summary),
        cmocka_unit_test(text_that_is_cut_gives_no_wrong_number),
        cmocka_unit_test(a_plist_is_read_by_its_structure),
        cmocka_unit_test(every_capture_reads_the_same_in_random_pieces),
        cmocka_unit_test(late_arrivals_do_not_move_the_blocks),
        cmocka_unit_test(a_sleep_is_lost_time),
    };
    return cmocka_run_group_tests_name("powermetrics", tests, NULL, NULL);
}
