// Tells the values that are known to be harmless to show.
#include "base/privacy/harmless.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char SETTINGS[] =
    "true false yes no on off auto none all default max min low medium high enabled disabled "
    "cpu gpu npu cuda rocm hip metal mps vulkan sycl opencl blas rpc "
    "half float bfloat16 float16 float32 f16 f32 bf16 fp4 fp8 fp16 fp32 fp8_e4m3 fp8_e5m2 int4 "
    "int8 mxfp4 nvfp4 awq gptq gguf safetensors bitsandbytes "
    "csv json jsonl md sql text layer row tensor distribute isolate numactl linear yarn mean cls "
    "last rank close spread cores sockets threads active passive static dynamic compact scatter "
    "pci_bus_id fastest_first flash_attn flashinfer triton xformers eager chatml deepseek "
    "debug info warning error run serve exec shell bench benchmark generate chat server";

// Beside settings and quantities, these make up the names that people give to what they compare.
static const char EXPERIMENT_WORDS[] =
    "old new before after base baseline main master head patched stock build release test trial "
    "try round sweep soak result results first second third fast slow cold warm hot cool quick "
    "small large big long short tiny same other good bad with without locked quant model models "
    "kv fa flash attn cache mmap power eco performance infermeter llama cpp ollama vllm sglang "
    "mlx qwen gemma mistral phi smollm instruct xs xxs nl";

static const char QUANTITIES[] =
    "threads thread batch ubatch size ctx context len length tokens layers ngl parallel seqs seed "
    "port temp temperature penalty top keep predict gen depth repetitions reps runs iterations "
    "iters trials steps count num gpus devices utilization fraction split bits limit timeout "
    "delay duration interval concurrency requests rate workers jobs cpus memory mem mib mb gb "
    "draft chunks poll prio warmup epochs samples budget mhz watts";

// Whether each piece between separators passes. Empty pieces do.
static bool all_pieces(const char *text, const char *separators,
                       bool (*passes)(const char *piece, size_t length)) {
    while (*text) {
        size_t length = strcspn(text, separators);
        if (length && !passes(text, length))
            return false;
        text += length + (text[length] != '\0');
    }
    return true;
}

static bool is_number(const char *piece, size_t length) {
    if (length > 2 && piece[0] == '0' && piece[1] == 'x')
        return strspn(piece + 2, DIGITS "abcdefABCDEF") >= length - 2;

    size_t end = strspn(piece, DIGITS);
    if (end < length && piece[end] == '.')
        end += 1 + strspn(piece + end + 1, DIGITS);
    return end >= length || (end && word_is_listed(piece + end, length - end,
                                                   "ms s m h k g b kb mb gb kib mib gib mhz ghz "
                                                   "w c % x bit e"));
}

bool harmless_is_numbers(const char *text) {
    // Short of a dozen digits, or it could be a card's or a telephone's number.
    for (const char *at = text; *at; at++)
        if (strspn(at, DIGITS) > 11)
            return false;
    return all_pieces(text, ",-+*/ ", is_number);
}

// Too short or too round to be a password.
static bool is_short_or_round(const char *piece, size_t length) {
    size_t digits = strspn(piece, DIGITS);
    if (!is_number(piece, length) || (length > 6 && digits < length))
        return false;
    long value = digits <= 7 ? strtol(piece, NULL, 10) : 1;
    return digits <= 3 || (*piece != '0' && (value % 100 == 0 || value % 256 == 0));
}

// q8_0, Q4_K_M, IQ2_XXS, tq1_0.
static bool is_quantization(const char *piece, size_t length) {
    size_t at = length > 2 && strchr("iItT", *piece);
    if (length < at + 2 || tolower((unsigned char)piece[at]) != 'q' ||
        !isdigit((unsigned char)piece[at + 1]))
        return false;
    for (at += 2; at < length; at++)
        if (!strchr("_0148kKsSmMlLxXnN", piece[at]))
            return false;
    return length <= 10;
}

// A device may have its number, as CUDA0 and cuda:1 do.
static bool is_listed_with_number(const char *piece, size_t length, const char *list) {
    size_t end = length;
    while (end && length - end < 2 && isdigit((unsigned char)piece[end - 1]))
        end--;
    end -= end && end < length && piece[end - 1] == ':';
    return word_is_listed(piece, length, list) || word_is_listed(piece, end, list);
}

static bool is_setting(const char *piece, size_t length) {
    return is_short_or_round(piece, length) || is_quantization(piece, length) ||
           is_listed_with_number(piece, length, SETTINGS);
}

bool harmless_is_value(const char *text) {
    // A run of short numbers can be a date of birth or an address, so only a range has a dash.
    for (const char *dash = text; (dash = strchr(dash, '-')); dash++)
        if (dash[1 + strcspn(dash + 1, ",-")] == '-')
            return false;
    return all_pieces(text, ",-+/", is_setting);
}

static bool is_part_of_name(const char *piece, size_t length) {
    // One letter may lead a number, as in t4, v2 and llama.cpp's build b4500.
    size_t letters = isalpha((unsigned char)*piece) != 0;
    return is_setting(piece, length) ||
           (letters && length <= 5 && strspn(piece + 1, DIGITS) >= length - 1) ||
           (length == 4 && piece[0] == '2' && piece[1] == '0' && is_number(piece, length)) ||
           is_listed_with_number(piece, length, EXPERIMENT_WORDS) ||
           is_listed_with_number(piece, length, QUANTITIES);
}

bool harmless_is_name(const char *text) {
    const char *date = string_after(text, "infermeter-"); // the folder that `run` names by itself
    if (date && harmless_is_numbers(date))
        return true;

    size_t dots = 0;
    for (const char *at = text; *at; at++)
        dots += *at == '.';
    return harmless_is_value(text) || (dots < 3 && all_pieces(text, "-_.=, ", is_part_of_name));
}

bool harmless_names_quantity(const char *name, size_t length) {
    for (size_t at = 0; at < length;) {
        size_t word = strcspn(name + at, "-_=");
        if (word_is_listed(name + at, word, QUANTITIES))
            return true;
        at += word + 1;
    }
    return false;
}
