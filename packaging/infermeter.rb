class Infermeter < Formula
  desc "Meter for the speed, energy and memory of local LLM inference"
  url "@url@"
  version "@version@"
  sha256 "@sha256@"
  license "MIT"

  depends_on "cmake" => :build
  depends_on "jansson"
  depends_on "libcsv"
  depends_on "libuv"
  depends_on "llhttp"

  uses_from_macos "curl"

  def install
    system "cmake", "-S", ".", "-B", "build", *std_cmake_args
    system "cmake", "--build", "build"
    system "cmake", "--install", "build"
  end

  test do
    marks = "echo @infermeter begin decode; sleep 0.2; echo @infermeter end tokens=10"
    system bin/"infermeter", "run", "--idle", "0", "-o", "recording", "--", "sh", "-c", marks
    phases = JSON.parse((testpath/"recording/summary.json").read)["phases"]
    assert_equal 10, phases.find { |phase| phase["name"] == "decode" }["tokens"]
  end
end
