// `capture::save`.
#include "host/io/arrow_writer.hpp"
#include "host/io/output_file.hpp"
#include "host/model/capture_data.hpp"

namespace cutictoc {

std::filesystem::path capture::save(const std::filesystem::path& path) const {
  std::filesystem::path own = data_->path_for(path);
  detail::output_file file(own);
  detail::arrow_writer writer(file, data_->info, data_->samples.view.size);
  writer.append(data_->samples.view, info());
  writer.finish();
  file.commit();
  return own;
}

}  // namespace cutictoc
