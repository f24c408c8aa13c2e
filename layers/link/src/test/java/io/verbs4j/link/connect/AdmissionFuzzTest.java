package io.verbs4j.link.connect;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import com.code_intelligence.jazzer.junit.FuzzTest;
import io.verbs4j.RdmaException;
import io.verbs4j.RdmaException.Reason;
import java.util.List;
import org.junit.jupiter.params.provider.MethodSource;

/** Gives the same private data to a listener, and to a dialler as an acceptance and a rejection. */
class AdmissionFuzzTest {
  private static final LinkOptions OPTIONS = Choices.of("shm", "word");

  static List<byte[]> seeds() throws RdmaException {
    Admission admission = new Admission(OPTIONS);
    byte[] request = admission.request();
    return List.of(
        request,
        admission.challenge(request),
        admission.acceptance(request),
        admission.refusal(new RdmaException(Reason.PERMISSION_DENIED, "no")));
  }

  @MethodSource("seeds")
  @FuzzTest(maxDuration = "4s")
  void nobodyIsAdmittedAndErrorsArePlainText(byte[] input) {
    byte[] data = input == null ? new byte[0] : input;
    Admission admission = new Admission(OPTIONS);
    byte[] request = admission.request();
    try {
      assertThat(admission.challenge(data)).isNotNull();
    } catch (RdmaException e) {
      assertThat(e.getMessage()).matches("[ -~]+");
    }
    try {
      request =
          admission.answer(request, new RdmaException(Reason.REJECTED, "no").initPrivateData(data));
    } catch (RdmaException e) {
      assertThat(e.getMessage()).matches("[ -~]+");
    }
    byte[] last = request;
    assertThat(catchThrowable(() -> admission.checkAcceptance(last, data)))
        .isInstanceOf(RdmaException.class);
  }
}
