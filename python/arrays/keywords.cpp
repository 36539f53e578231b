// What a call is told if its arguments do not fit the function's parameters.
#include <nanobind/eval.h>

#include <array>

#include "argument.h"
#include "families.h"

namespace strew::arrays {
namespace {

/// Other libraries' words, and ours for the same thing.
constexpr std::array<std::pair<const char*, const char*>, 8> kSynonyms{{
    {"axis axes dimension dims", "dim"},
    {"indices ind idx ids segment_ids", "index"},
    {"a arr array input self tensor data dst dest destination target", "x"},
    {"a arr array input self x dst dest destination target result", "out"},
    {"a arr array self x out dest destination target", "dst"},
    {"b v value values source updates input x", "src"},
    {"v values fill_value src", "value"},
    {"reduction op aggr", "reduce"},
}};

/// Among the parameters that have no argument yet.
nb::object meant_by(nb::handle keyword, const nb::list& parameters) {
  const auto holds = [](nb::handle list, nb::handle word) {
    return PySequence_Contains(list.ptr(), word.ptr()) == 1;
  };
  for (const auto& [words, ours] : kSynonyms) {
    nb::str name(ours);
    if (holds(parameters, name) && holds(nb::str(words).attr("split")(), keyword)) return name;
  }
  const nb::list close(
      nb::module_::import_("difflib").attr("get_close_matches")(keyword, parameters));
  return close.empty() ? nb::object() : close[0];
}

}  // namespace

void reject_arguments(const char* function, const char* parameters, const nb::args& args,
                      const nb::kwargs& kwargs) {
  // Python binds a function of the same parameters, and so knows what else is wrong.
  const nb::object model = nb::eval(nb::str("lambda {}: None").format(parameters), nb::dict());
  const nb::object signature = nb::module_::import_("inspect").attr("signature")(model);
  nb::list names;
  names.extend(signature.attr("parameters"));
  const nb::str usage = nb::str("{}({})").format(function, parameters);
  const auto fail = [&](const nb::str& cause) {
    throw nb::type_error(nb::str("{}: {}; call {}").format(function, cause, usage).c_str());
  };
  nb::list unfilled;
  for (size_t i = args.size(); i < names.size(); ++i) {
    if (!kwargs.contains(names[i])) unfilled.append(names[i]);
  }
  for (const auto [keyword, value] : kwargs) {
    if (PySequence_Contains(names.ptr(), keyword.ptr()) == 1) continue;
    const nb::object meant = meant_by(keyword, unfilled);
    fail(meant.is_valid() ? nb::str("{!r} is spelled {!r} here").format(keyword, meant)
                          : nb::str("there is no keyword {!r}").format(keyword));
  }
  try {
    signature.attr("bind")(*args, **kwargs);
  } catch (const nb::python_error& error) {
    fail(nb::str(error.value()));
  }
}

}  // namespace strew::arrays
