/* The blocks for Python. python/__init__.py gives them their friendly arguments. */
#include <pybind11/complex.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "plugin/gnuradio/correlator.h"
#include "plugin/gnuradio/halves.h"

namespace py = pybind11;
using namespace gr::peaktag;

namespace {

py::dict info_of(search_block &block) {
    using namespace py::literals;
    const peaktag_info info = [&] {
        const py::gil_scoped_release others_run;
        return block.info();
    }();
    return py::dict("backend"_a = info.backend, "fallback"_a = info.fallback,
                    "device"_a = info.device, "format"_a = info.format,
                    "sample_rate"_a = info.sample_rate, "channels"_a = info.channels,
                    "references"_a = info.references, "delay"_a = info.delay,
                    "samples"_a = info.samples, "peaks"_a = info.peaks, "gaps"_a = info.gaps,
                    "non_finite"_a = info.non_finite, "stalls"_a = info.stalls);
}

template <class Block, class... Arguments>
std::shared_ptr<Block> make(const Arguments &...arguments) {
    const py::gil_scoped_release others_run;
    return std::make_shared<Block>(arguments...);
}

} // namespace

PYBIND11_MODULE(_blocks, module) {
    py::module::import("gnuradio.gr");
    const py::call_guard<py::gil_scoped_release> others_run;

    py::class_<setup>(module, "setup")
        .def(py::init<std::string, std::vector<std::string>, std::vector<named_reference>>());
    py::class_<search_block, gr::block, gr::basic_block, std::shared_ptr<search_block>>(
        module, "search_block")
        .def("_set", &search_block::set, others_run)
        .def("_set_reference", &search_block::set_reference, others_run)
        .def("_set_mark_delay", &search_block::set_mark_delay)
        .def("info", info_of,
             "Facts and counters. Raises the core's error if the search has failed.");
    py::class_<correlator, search_block, std::shared_ptr<correlator>>(module, "correlator")
        .def(py::init(&make<correlator, setup>));
    py::class_<sink, search_block, std::shared_ptr<sink>>(module, "sink")
        .def(py::init(&make<sink, setup, std::string>));
    py::class_<source, gr::sync_block, gr::block, gr::basic_block, std::shared_ptr<source>>(
        module, "source")
        .def(py::init(&make<source, std::string, size_t, size_t>));
}
