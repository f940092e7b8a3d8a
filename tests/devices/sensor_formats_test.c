#include "devices/drm_fdinfo.h"
#include "devices/gpu_metrics.h"
#include "devices/plug.h"
#include "support/unit.h"

TEST(traffic_is_followed_through_its_wraps_whatever_the_load) {
    uint64_t seed = 1;
    double filtered = 0, load = 0;
    struct gpu_metrics last = {0};
    for (int i = 0; i < 20000; i++) {
        double elapsed_s = random_between(&seed, 0.01, 0.19);
        if (i % 20 == 0)
            load = fmin(256e9, fmax(0, random_between(&seed, -100e9, 350e9)));
        filtered += (load - filtered) * (1 - exp(-elapsed_s));

        struct gpu_metrics now = {.filter_s = 1};
        now.parts[APU_READ_BYTES_PER_S] = fmod(filtered, 65536e6);
        gpu_metrics_unwrap(&now, &last, elapsed_s);
        assert_near(now.parts[APU_READ_BYTES_PER_S], filtered, 1);
        last = now;
    }

    struct gpu_metrics late = {.filter_s = 1};
    gpu_metrics_unwrap(&late, &last, 0.3);
    assert_true(isnan(late.parts[APU_READ_BYTES_PER_S]));
}

TEST(intels_drivers_count_in_their_own_ways) {
    struct drm_client client;
    assert_true(drm_fdinfo_parse("drm-driver:\ti915\ndrm-client-id:\t7\ndrm-total-local0:\t9 MiB\n"
                                 "drm-resident-local0:\t2 MiB\ndrm-resident-system0:\t4096\n"
                                 "drm-engine-render:\t100 ns\ndrm-engine-video:\t900 ns\n"
                                 "drm-engine-compute:\t80 ns\ndrm-engine-capacity-compute:\t4",
                                 &client));
    assert_near(client.resident_bytes, (2 << 20) + 4096, 0);
    assert_near(client.busy_ticks, 120, 0);
    assert_true(isnan(client.clock_ticks));

    assert_true(drm_fdinfo_parse("drm-driver:\txe\ndrm-client-id:\t3\ndrm-pdev:\t0000:03:00.0\n"
                                 "drm-cycles-ccs:\t50\ndrm-total-cycles-ccs:\t7000\n"
                                 "drm-cycles-bcs:\t9\ndrm-total-cycles-bcs:\t7000\n",
                                 &client));
    assert_true(client.busy_ticks == 50 && client.clock_ticks == 7000);
    assert_true(isnan(client.resident_bytes));
    assert_string_equal(client.bus, "0000:03:00.0");

    assert_false(drm_fdinfo_parse("drm-driver:\tamdxdna_accel_driver\ndrm-client-id:\t1", &client));
}

TEST(a_plugs_url_gives_up_its_password) {
    static const char *const cases[][5] = {
        {"http://me:a%40b%zz%4@plug:81/", "http://me@plug:81/", "a@b%zz%4", "http://plug:81", "me"},
        {"HTTP://:p/?@#@[::1]/status", "HTTP://@[::1]/status", "p/?@#", "HTTP://[::1]", "admin"},
        {"https://h/a/cm?password=x@y&user=u", "https://h/a/cm?user=u", "x@y", "https://h/a", "u"},
        {"http://h:80?cmnd=a&password=%41", "http://h:80?cmnd=a", "A", "http://h:80", "admin"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *url = string_copy(cases[i][0]), *password = plug_take_password(url);
        struct plug_address address;
        assert_true(plug_is_url(url));
        assert_true(plug_address_parse(url, &address, &(struct error){""}));

        const char *const found[] = {url, password, address.root, address.user};
        for (size_t j = 0; j < COUNT_OF(found); j++)
            assert_string_equal(found[j], cases[i][j + 1]);
        plug_address_free(&address);
        free(password);
        free(url);
    }
    assert_false(plug_is_url("http plug/status | jq .power"));
}

TEST(an_address_without_its_scheme_is_no_command) {
    const char *const bad[] = {"192.168.1.50", "10.0.0.5/?id=1",   "admin:p w@plug", "plug:81",
                               "plug.local",   " http://a:b@plug", "htp://a:b@plug"};
    const char *const good[] = {"http://plug",          "meter",         "./a:b",
                                "curl http://a:b@plug", "C:\\meter.exe", "\"C:\\a b.exe\"",
                                "A=b:c meter",          "../meter",      ""};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_true(plug_is_bad_address(bad[i]));
    for (size_t i = 0; i < COUNT_OF(good); i++)
        assert_false(plug_is_bad_address(good[i]));
}

int run_sensor_format_tests(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(traffic_is_followed_through_its_wraps_whatever_the_load),
        cmocka_unit_test(intels_drivers_count_in_their_own_ways),
        cmocka_unit_test(a_plugs_url_gives_up_its_password),
        cmocka_unit_test(an_address_without_its_scheme_is_no_command),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
