from tfenv.diagnose.cuda_files import has_own_cuda as holds_cuda  # FORWARD
from tfenv.diagnose.cuda_files import library_folders as library_folders  # FORWARD
from tfenv.diagnose.tensorflow_needs import find_tensorflow_needs as stack_of  # FORWARD
from tfenv.diagnose.tensorflow_needs import infer_gpu_target as gpu_target  # FORWARD

__all__ = ["gpu_target", "holds_cuda", "library_folders", "stack_of"]  # FORWARD
