/* A peaktag instance as a block holds it: errors are exceptions, and FFTW's lock is GNU Radio's. */
#ifndef PLUGIN_GNURADIO_INSTANCE_H
#define PLUGIN_GNURADIO_INSTANCE_H

#include <gnuradio/gr_complex.h>

#include <memory>
#include <string>
#include <vector>

#include "peaktag/peaktag.h"

namespace gr::peaktag {

/* With no samples, it stands for removing the reference of that name. */
using named_reference = std::pair<std::string, std::vector<gr_complex>>;

struct setup {
    std::string file;
    std::vector<std::string> settings;
    std::vector<named_reference> references;
};

/* Throws std::invalid_argument for what the caller can correct, and std::runtime_error otherwise.
 */
int check(int code);

class instance {
  public:
    explicit instance(const setup &wanted);

    ::peaktag *get() const { return handle.get(); }
    peaktag_info info() const;
    uint64_t set(const std::string &assignment) const;
    uint64_t set_reference(const named_reference &changed) const;

  private:
    std::unique_ptr<::peaktag, void (*)(::peaktag *)> handle{nullptr, peaktag_close};
};

} // namespace gr::peaktag

#endif
