#pragma once

#define STREW_API __attribute__((visibility("default")))
