#pragma once

#include <ostream>

#include "measure.h"

namespace strew::bench {

void print_header(std::span<const Device> devices);
/// Each device's microseconds, with their ratio to the first device's, and then any failures.
void print_row(const Result& result, std::span<const Device> devices);
/// The same columns for each family and two groups of them, from the rows without a failure.
void print_means(std::span<const Result> results);

void write_json(std::ostream& out, const Setting& setting, std::span<const Result> results);

bool succeeded(const Result& result);

}  // namespace strew::bench
